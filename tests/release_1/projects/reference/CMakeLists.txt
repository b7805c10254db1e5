cmake_minimum_required(VERSION 3.25)
project(reference-example LANGUAGES CXX)

find_package(tensorcheck 0.1 REQUIRED)

add_executable(accumulate accumulate.cpp)
target_link_libraries(accumulate PRIVATE tensorcheck::reference)
