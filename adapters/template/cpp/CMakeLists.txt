cmake_minimum_required(VERSION 3.25)
project(mylib-adapter LANGUAGES CXX)

find_package(tensorcheck 0.1 REQUIRED HINTS "@prefix@")

# Link your library here.
add_library(mylib-lines STATIC adapter.cpp)
target_link_libraries(mylib-lines PUBLIC tensorcheck::adapter)

# The worker that `tensorcheck run` starts.
add_executable(mylib-adapter main.cpp)
target_link_libraries(mylib-adapter PRIVATE mylib-lines)

enable_testing()
add_test(NAME tensorcheck
         COMMAND tensorcheck::command run --backend exec:./mylib-adapter --seed 0 --cases 100)

# The same suites as GoogleTest tests.
find_package(GTest)
if(GTest_FOUND)
  add_executable(mylib-suites suites_test.cpp)
  target_link_libraries(mylib-suites PRIVATE mylib-lines tensorcheck::gtest GTest::gtest_main)
  include(GoogleTest)
  gtest_discover_tests(mylib-suites)
endif()
