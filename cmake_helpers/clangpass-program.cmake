# Sets CLANGPASS_EXECUTABLE: to the clangpass that was installed with this file, else to the one on PATH.

# An installed copy of this file lies in PREFIX/lib/pythonX.Y/site-packages/cmake_helpers.
get_filename_component(_clangpass_prefix "${CMAKE_CURRENT_LIST_DIR}/../../../.." ABSOLUTE)
find_program(CLANGPASS_EXECUTABLE clangpass HINTS "${_clangpass_prefix}/bin" NO_CMAKE_FIND_ROOT_PATH)
unset(_clangpass_prefix)
set(_clangpass_missing "Cannot find clangpass: put it on PATH, or set CLANGPASS_EXECUTABLE to it.")

# Adds clangpass to a list of launchers. It goes before ccache, which it then sets up to make no stale hits.
function(_clangpass_add_launcher variable)
  set(launchers ${${variable}})
  foreach(launcher IN LISTS launchers)
    if(launcher MATCHES "(^|/)clangpass$" OR launcher STREQUAL CLANGPASS_EXECUTABLE)
      return()
    endif()
  endforeach()
  if(launchers MATCHES "(^|[/;])ccache$")
    list(INSERT launchers -1 "${CLANGPASS_EXECUTABLE}")
  else()
    list(APPEND launchers "${CLANGPASS_EXECUTABLE}")
  endif()
  set(${variable} "${launchers}" PARENT_SCOPE)
endfunction()
