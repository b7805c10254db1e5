tensorcheck_executable(bench-detection detection.cpp)
target_link_libraries(bench-detection PRIVATE tensorcheck::planted)

tensorcheck_executable(bench-planted-xtensor planted_xtensor.cpp)
target_link_libraries(bench-planted-xtensor PRIVATE tensorcheck::runner)

if(TARGET tensorcheck_libtorch_steps)
  tensorcheck_executable(bench-reference reference.cpp)
  target_link_libraries(bench-reference PRIVATE tensorcheck_libtorch_steps)
  tensorcheck_executable(bench-limit limit.cpp)
  target_link_libraries(bench-limit PRIVATE tensorcheck::runner tensorcheck_libtorch_steps)
  tensorcheck_executable(bench-crashing-libtorch crashing_libtorch.cpp)
  target_link_libraries(bench-crashing-libtorch PRIVATE tensorcheck::runner tensorcheck_libtorch_steps)
endif()
