# The public headers are include/tensorcheck, reference/core, and the list of ops that is written here.

set(generated ${PROJECT_BINARY_DIR}/include/tensorcheck)
set(public_includes ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include)

# The core's headers stay beside their sources, to be read together.
file(MAKE_DIRECTORY ${generated})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/reference/core ${generated}/core SYMBOLIC)

# Sets RESULT to the word after each PREFIX in reference/ops/NAME.cpp.
function(tensorcheck_words_after prefix name result)
  set(path ${PROJECT_SOURCE_DIR}/reference/ops/${name}.cpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(REGEX MATCHALL "${prefix}[a-z0-9_]+" words "${text}")
  list(TRANSFORM words REPLACE "^${prefix}" "")
  set(${result} ${words} PARENT_SCOPE)
endfunction()

# An op's entry is the only place that declares it: each `define(Op::NAME` becomes an enumerator.
set(enumerators)
tensorcheck_words_after("define_" table files)
list(REMOVE_DUPLICATES files)
foreach(file IN LISTS files)
  tensorcheck_words_after("define\\([ \n]*Op::" ${file} ops)
  list(APPEND enumerators ${ops})
endforeach()
list(TRANSFORM enumerators REPLACE ".+" "\"\\0\"" OUTPUT_VARIABLE names)
list(JOIN enumerators ",\n  " enumerators)
list(JOIN names ",\n      " names)
configure_file(${CMAKE_CURRENT_LIST_DIR}/op_list.hpp.in ${generated}/op_list.hpp @ONLY)

if(TENSORCHECK_INSTALL)
  install(DIRECTORY include/tensorcheck/ reference/core DESTINATION include/tensorcheck
          FILES_MATCHING PATTERN *.hpp)
  install(FILES ${generated}/op_list.hpp DESTINATION include/tensorcheck)
endif()
