tensorcheck_executable(plain-loop ${PROJECT_SOURCE_DIR}/examples/loops/plain_loop.cpp)
target_link_libraries(plain-loop PRIVATE tensorcheck::adapter)

set(python_test_environment TENSORCHECK_PLAIN_LOOP=$<TARGET_FILE:plain-loop>)
foreach(name planted right_loops wrong_loops)
  tensorcheck_python_test(loops.${name} test_${name})
endforeach()
tensorcheck_python_test(loops.trainers test_trainers ON TRAINERS ALL)
