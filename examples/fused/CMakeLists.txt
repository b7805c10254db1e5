cmake_minimum_required(VERSION 3.25)
project(fused LANGUAGES CXX)

find_package(tensorcheck 0.2 REQUIRED)
find_package(GTest REQUIRED)

add_executable(fused-adapter main.cpp)
target_link_libraries(fused-adapter PRIVATE tensorcheck::adapter)

add_executable(fused-tests properties_test.cpp)
target_link_libraries(fused-tests PRIVATE tensorcheck::rapidcheck GTest::gtest_main)
