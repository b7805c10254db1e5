cmake_minimum_required(VERSION 3.25)
project(tensorcheck VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A conformance suite for tensor broadcasting and gradient accumulation")

# Inside another project, only the libraries and the command are built unless more is asked for.
option(TENSORCHECK_RUNNER "Build the suites and the command (needs RapidCheck, CLI11, GMP)" ON)
option(TENSORCHECK_LIBTORCH "Build the libtorch adapter" ${PROJECT_IS_TOP_LEVEL})
option(TENSORCHECK_XTENSOR "Build the xtensor adapter" ${PROJECT_IS_TOP_LEVEL})
option(TENSORCHECK_TESTS "Build tensorcheck's own tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(TENSORCHECK_INSTALL "Add the rules for cmake --install and CPack" ${PROJECT_IS_TOP_LEVEL})
option(TENSORCHECK_UNITY "Compile the files of a folder together; off suits an editor's index" ON)
option(TENSORCHECK_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
list(PREPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(cmake/BuildLine.cmake)
include(cmake/Targets.cmake)

find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

add_subdirectory(program)
add_subdirectory(reference)
add_subdirectory(adapters)
if(TENSORCHECK_RUNNER)
  add_subdirectory(properties)
  add_subdirectory(runner)
endif()
tensorcheck_data(examples/reference examples/reference)
tensorcheck_data(examples/tiny examples/tiny)
if(TENSORCHECK_INSTALL)
  include(cmake/Package.cmake)
endif()

# The command, its adapters and the SDK, without the tests.
if(PROJECT_IS_TOP_LEVEL OR TENSORCHECK_TESTS)
  add_custom_target(product)
  foreach(target tensorcheck tensorcheck-libtorch tensorcheck-xtensor tensorcheck_adapter
                 tensorcheck_gtest tensorcheck_reference)
    if(TARGET ${target})
      add_dependencies(product ${target})
    endif()
  endforeach()
endif()

if(TENSORCHECK_RUNNER AND TENSORCHECK_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
