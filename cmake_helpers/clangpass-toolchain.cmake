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

# An older CMake has only the depfiles, which tell of no new configuration or profile.
get_property(_clangpass_role GLOBAL PROPERTY CMAKE_ROLE)
get_property(_clangpass_is_trial GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT CMAKE_VERSION VERSION_LESS 3.19 AND _clangpass_role MATCHES "^PROJECT$" AND NOT _clangpass_is_trial)
  include("${CMAKE_CURRENT_LIST_DIR}/clangpass-targets.cmake")
  _clangpass_finish_later()
endif()
unset(_clangpass_role)
unset(_clangpass_is_trial)

# CMake links with the host compiler, where the wrapper cannot pick the runtime.
if(NOT "$ENV{CLANGPASS_EMULATE}" MATCHES "^0*$")
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared CACHE STRING "The emulator stands in for the shared CUDA runtime")
endif()
