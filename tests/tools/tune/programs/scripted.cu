// scripted [NAME=VALUE...], for the mock runtime. It sets what each launch costs there.
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <random>

#include "../../../runtime_hook/mock/runtime.h"

__global__ void scale(float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= 2;
}

// Names that the hook, or POSIX, has too.
long size_of(const dim3& size) { return size.x; }
bool was_refused(cudaError_t) { return true; }
bool failed(cudaError_t) { return true; }
bool can_be_captured(cudaStream_t) { return false; }
int mkdir = 3;

// The hook's patience runs out at once.
extern "C" int usleep(useconds_t) { return 0; }

static long earlier_runs() {
  std::error_code is_missing;
  const char* folder = std::getenv("CLANGPASS_TUNE_DIR");
  return std::distance(std::filesystem::directory_iterator(folder ? folder : "", is_missing), {});
}

int main(int count, char** words) {
  std::map<std::string, double> settings = {
      {"launches", 300}, {"blocks", 4096}, {"gain", 1},  {"gaining_blocks", 2048}, {"variation", 0}, {"signal", 0},
      {"stream", 0},     {"capture", 0},   {"stuck", 0}, {"refused", 0},           {"hang", 0},      {"print", 0},
      {"close", 0}};
  for (int i = 1; i < count; ++i) {
    const std::string word = words[i];
    settings.at(word.substr(0, word.find('='))) = std::atof(word.c_str() + word.find('=') + 1);
  }
  // The work repeats from run to run. The noise, and the clock's rate and drift, do not.
  std::mt19937 work(1), noise(earlier_runs());
  std::normal_distribution<double> normal;
  const double rate = std::exp(0.1 * normal(noise)), phase = 3 * normal(noise);
  const auto stream = reinterpret_cast<cudaStream_t>(size_t(settings["stream"]));
  if (settings["capture"]) cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  mock::is_stuck = settings["stuck"];
  mock::twin_error = settings["refused"];
  for (int launch = 0; launch < settings["launches"]; ++launch) {
    const double size = std::exp(settings["variation"] * std::normal_distribution<double>()(work));
    const double drift = 1 + 0.002 * launch + 0.1 * std::sin(phase + launch / 40.0);
    const double disturbance = launch == 0 ? 20 : noise() % 100 ? 1 : 3;
    mock::microseconds_of = [&](dim3 grid, dim3 block) {
      const double gain = grid.x == settings["gaining_blocks"] && block.x == 256 ? settings["gain"] : 1;
      return 100 * size * rate * drift * disturbance * std::exp(0.02 * normal(noise)) / gain;
    };
    if (settings["close"]) closefrom(3), std::fopen("own.txt", "w");
    scale<<<int(settings["blocks"]), 256, 0, stream>>>(nullptr, 0);
    if (settings["print"]) std::puts(mock::take_calls().c_str());
  }
  std::printf("error %d, events %d\n", cudaGetLastError(), mock::live_events);
  std::fflush(stdout);
  if (settings["signal"]) std::raise(settings["signal"]);
  if (settings["hang"]) sleep(120);
}
