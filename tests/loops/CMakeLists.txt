tensorcheck_executable(plain-loop ${PROJECT_SOURCE_DIR}/examples/loops/plain_loop.cpp)
target_link_libraries(plain-loop PRIVATE tensorcheck::adapter)

if(NOT TENSORCHECK_PYTHON)
  return()
endif()

set(environment PYTHONDONTWRITEBYTECODE=1 TENSORCHECK_COMMAND=$<TARGET_FILE:tensorcheck>
                TENSORCHECK_PLAIN_LOOP=$<TARGET_FILE:plain-loop>)
foreach(name planted right_loops wrong_loops trainers)
  add_test(NAME loops.${name} COMMAND ${TENSORCHECK_PYTHON} -m unittest --verbose test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(loops.${name} PROPERTIES LABELS external ENVIRONMENT "${environment}")
endforeach()
set_tests_properties(loops.trainers PROPERTIES SKIP_REGULAR_EXPRESSION "OK \\(skipped=")
