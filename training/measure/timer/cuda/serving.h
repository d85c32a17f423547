// A timer's side of supervision.py: it answers each line of its input with a line of JSON.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <iostream>
#include <sstream>
#include <thread>

#include "support.h"

template <class T>
T next(std::istream& line) {
  T value;
  if (!(line >> value)) throw Error("a command is incomplete");
  return value;
}

inline std::string rest_of(std::istream& line) {
  std::string text;
  std::getline(line >> std::ws, text);
  return text;
}

inline void write_hex(unsigned char byte, std::ostream& reply) {
  const char digits[] = "0123456789abcdef";
  reply << digits[byte / 16] << digits[byte % 16];
}

// Otherwise a kernel that never ends would keep the GPU after its supervisor was killed.
inline void end_when_unheard(int replies) {
  std::thread([replies] {
    pollfd pipe{replies, 0, 0};
    while (poll(&pipe, 1, -1) < 1) continue;
    _exit(1);
  }).detach();
}

// Until the input ends or a CUDA call fails. What kernels print goes nowhere.
template <class Timer, class... Arguments>
int serve(Arguments... arguments) {
  const int replies = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
  dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
  end_when_unheard(replies);
  try {
    Timer timer{arguments...};
    for (std::string text; std::getline(std::cin, text);) {
      std::istringstream line(text);
      std::ostringstream reply;
      timer.answer(next<std::string>(line), line, reply << std::boolalpha);
      dprintf(replies, "%s\n", reply.str().c_str());
    }
    return 0;
  } catch (const std::exception& error) {
    dprintf(replies, "error: %s\n", error.what());
    return 1;
  }
}
