find_package(GTest REQUIRED)
include(GoogleTest)
add_subdirectory(../conformance ../conformance)

set(backends)
foreach(backend libtorch xtensor)
  if(TARGET tensorcheck-${backend})
    string(APPEND backends "\"${backend}\",")
  endif()
endforeach()

function(tensorcheck_sdk_test name)
  tensorcheck_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE tensorcheck::gtest tensorcheck::runner GTest::gtest_main)
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE
    TENSORCHECK_SOURCE="${PROJECT_SOURCE_DIR}" TENSORCHECK_BACKENDS=${backends})
  target_include_directories(${name} PRIVATE ${PROJECT_BINARY_DIR}/tests/sdk)
  add_dependencies(${name} product)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES ${ARGN})
endfunction()

tensorcheck_executable(flawed_adapter flawed_adapter.cpp)
target_link_libraries(flawed_adapter PRIVATE tensorcheck::adapter)
target_compile_options(flawed_adapter PRIVATE -O0)
tensorcheck_sdk_test(commands_test)
add_dependencies(commands_test flawed_adapter)

if(backends)
  tensorcheck_sdk_test(reproducers_test PROPERTIES LABELS external)
endif()

if(TENSORCHECK_INSTALL)
  # The lines of shell that give a test the tools of this build, or those of a user: the system's
  # own where it has them all, since the package must work with another compiler than ours.
  cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_folder)
  list(JOIN CMAKE_PREFIX_PATH ":" prefixes)
  set(builder_setting "export PATH='${cmake_folder}':\"$PATH\" CXX='${CMAKE_CXX_COMPILER}' \
CC='${CMAKE_C_COMPILER}' CMAKE_PREFIX_PATH='${prefixes}'")
  set(user_setting "${builder_setting}")
  if(EXISTS /usr/bin/c++ AND EXISTS /usr/bin/cmake AND EXISTS /usr/bin/make AND EXISTS /usr/include/gtest)
    set(user_setting "export PATH=/usr/bin:/bin; unset CXX CXXFLAGS LDFLAGS CMAKE_PREFIX_PATH")
  endif()
  file(CONFIGURE OUTPUT user_setting.hpp @ONLY CONTENT [[
#pragma once
// NOLINTBEGIN
inline constexpr const char* builder_setting = R"text(@builder_setting@)text";
inline constexpr const char* user_setting = R"text(@user_setting@)text";
inline constexpr const char* cmake_command = R"text(@CMAKE_COMMAND@)text";
inline constexpr const char* cpack_command = R"text(@CMAKE_CPACK_COMMAND@)text";
inline constexpr const char* build_folder = R"text(@PROJECT_BINARY_DIR@)text";
// NOLINTEND
]])
  tensorcheck_sdk_test(package_test PROPERTIES LABELS external)
  tensorcheck_sdk_test(ggml_test PROPERTIES LABELS external)
  add_dependencies(ggml_test mutate-known-faults)
endif()

add_subdirectory(../stored ../stored)
