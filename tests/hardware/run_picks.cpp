// Runs the `main` of each library in turn, with the next CLANGPASS_PICK. A GPU takes long to start a process.
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string>

int main(int argc, char** argv) {
  for (int pick = 0; pick + 1 < argc; ++pick) {
    setenv("CLANGPASS_PICK", std::to_string(pick).c_str(), 1);
    void* library = dlopen(argv[pick + 1], RTLD_NOW);
    if (!library) return std::puts(dlerror()), 2;
    std::printf("pick %d\n", pick);
    std::fflush(stdout);
    char* arguments[] = {argv[pick + 1], nullptr};
    if (reinterpret_cast<int (*)(int, char**)>(dlsym(library, "main"))(1, arguments)) return 1;
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  }
  return 0;
}
