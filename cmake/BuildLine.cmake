# Gives SOURCE a "build_line.hpp" with the shell command that builds a reproducer here.
#   tensorcheck_build_line(SOURCE file INCLUDES folder... FLAGS word... LIBRARIES word...)
function(tensorcheck_build_line)
  cmake_parse_arguments(PARSE_ARGV 0 given "" SOURCE "INCLUDES;FLAGS;LIBRARIES")
  list(REMOVE_DUPLICATES given_INCLUDES)
  list(REMOVE_ITEM given_INCLUDES "" ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
  list(TRANSFORM given_INCLUDES PREPEND -I)
  separate_arguments(users_flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
  set(words)
  foreach(word ${CMAKE_CXX_COMPILER} -std=c++20 -ffp-contract=off ${users_flags} ${given_FLAGS}
               ${given_INCLUDES} repro.cpp -o repro ${given_LIBRARIES})
    if(NOT word MATCHES "^[-A-Za-z0-9_./:=+,@]+$")
      string(REPLACE "'" "'\\''" word "${word}")
      set(word "'${word}'")
    endif()
    list(APPEND words "${word}")
  endforeach()
  list(JOIN words " " line)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated)
  file(CONFIGURE OUTPUT ${folder}/build_line.hpp @ONLY CONTENT
       "#pragma once\n\ninline constexpr const char* build_line = R\"line(@line@)line\";  // NOLINT\n")
  set_property(SOURCE ${given_SOURCE} APPEND PROPERTY INCLUDE_DIRECTORIES ${folder})
endfunction()

# Lets the folder's sources include "helpers_text.hpp": the text of its helpers.hpp, which
# reproducers quote.
function(tensorcheck_helpers_text)
  file(READ helpers.hpp text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS helpers.hpp)
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/helpers_text.hpp @ONLY CONTENT
       "#pragma once\n\ninline constexpr const char* helpers_text = R\"text(@text@)text\";  // NOLINT\n")
endfunction()
