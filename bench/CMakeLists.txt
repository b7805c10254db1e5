tensorcheck_executable(bench-detection detection.cpp)
target_link_libraries(bench-detection PRIVATE tensorcheck::planted)
