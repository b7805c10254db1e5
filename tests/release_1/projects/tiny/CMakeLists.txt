cmake_minimum_required(VERSION 3.25)
project(tiny LANGUAGES CXX)

find_package(tensorcheck 0.1 REQUIRED)
add_compile_options(-UNDEBUG)  # Its asserts are how it refuses a bad shape.

add_executable(tiny-adapter main.cpp)
target_link_libraries(tiny-adapter PRIVATE tensorcheck::adapter)

find_package(GTest)
if(GTest_FOUND)
  add_executable(tiny-suites suites_test.cpp)
  target_link_libraries(tiny-suites PRIVATE tensorcheck::gtest GTest::gtest_main)
endif()
