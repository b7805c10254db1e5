cmake_minimum_required(VERSION 3.25)
project(release-1-projects LANGUAGES CXX)

find_package(tensorcheck 0.1 REQUIRED)
enable_testing()

add_subdirectory(reference)
add_subdirectory(template)
add_subdirectory(tiny)

add_executable(plain-loop loop/plain_loop.cpp)
target_link_libraries(plain-loop PRIVATE tensorcheck::adapter)

add_executable(claims claims/claims.cpp)
target_link_libraries(claims PRIVATE tensorcheck::adapter)
