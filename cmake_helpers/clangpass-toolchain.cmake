# Sends a project's CUDA sources through clangpass:
#
#   cmake -DCMAKE_TOOLCHAIN_FILE="$(clangpass --cmake-dir)/clangpass-toolchain.cmake" ...
#
# It takes the clangpass installed with this file, else the one on PATH. Set CLANGPASS_EXECUTABLE to name another.

include("${CMAKE_CURRENT_LIST_DIR}/clangpass-program.cmake")
if(NOT CLANGPASS_EXECUTABLE)
  message(FATAL_ERROR "${_clangpass_missing}")
endif()
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CLANGPASS_EXECUTABLE)
_clangpass_add_launcher(CMAKE_CUDA_COMPILER_LAUNCHER)

# CMake links with the host compiler, where the wrapper cannot pick the runtime.
if(NOT "$ENV{CLANGPASS_EMULATE}" MATCHES "^0*$")
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared CACHE STRING "The emulator stands in for the shared CUDA runtime")
endif()
