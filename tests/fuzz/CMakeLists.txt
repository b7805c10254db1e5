# A project of its own, since libFuzzer needs Clang. `./dev fuzz` builds and runs it.
cmake_minimum_required(VERSION 3.25)
project(tensorcheck_fuzzers LANGUAGES CXX)

add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
                    -D_GLIBCXX_ASSERTIONS)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(TENSORCHECK_RUNNER OFF)
add_subdirectory(../.. tensorcheck)

add_library(targets OBJECT targets.cpp)
target_link_libraries(targets PUBLIC tensorcheck::adapter tensorcheck::reference)
foreach(target case_reader reply_decoder)
  add_executable(${target} entry.cpp)
  target_compile_definitions(${target} PRIVATE TENSORCHECK_FUZZ_TARGET=${target})
  target_link_libraries(${target} PRIVATE targets)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer,address,undefined)
endforeach()
