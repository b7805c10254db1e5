# tensorcheck_python_test(NAME TESTS... [ON ENVIRONMENT] [ALL] [CONDA])
#
# Runs modules, classes or methods of the current folder under unittest. `ON TORCH` takes the
# interpreter that TENSORCHECK_TORCH_PYTHON names when the test runs, and so for the other
# environments of ./dev. `ALL` leaves the test to `./dev test --all`. `CONDA` skips it unless
# ./dev set up the build with conda.
function(tensorcheck_python_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "ALL;CONDA" ON "")
  set(variable TENSORCHECK_PYTHON)
  set(default ${TENSORCHECK_PYTHON})
  if(DEFINED test_ON)
    set(variable TENSORCHECK_${test_ON}_PYTHON)
    set(default ${variable}-NOTFOUND)
  endif()
  if(test_ON STREQUAL "TORCH")
    set(default ${PROJECT_SOURCE_DIR}/.env/torch-compile/bin/python)
  endif()
  add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run_unittest.sh
                   ${test_ALL} ${test_CONDA} ${PROJECT_BINARY_DIR}
                   ${variable} ${default} ${test_UNPARSED_ARGUMENTS})
  set(environment PYTHONDONTWRITEBYTECODE=1 TENSORCHECK_COMMAND=$<TARGET_FILE:tensorcheck>
                  ${python_test_environment})
  set_tests_properties(${name} PROPERTIES
    LABELS external SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
endfunction()
