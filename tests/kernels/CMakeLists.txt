if(NOT TENSORCHECK_PYTHON)
  return()
endif()

# Each runs on the interpreter that the variable names, and is skipped without one.
function(tensorcheck_kernels_test tests variable)
  add_test(NAME kernels/${tests} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND sh -c "exec \"\${${variable}:?is not set}\" -B -m unittest --verbose ${tests}")
  set_tests_properties(kernels/${tests} PROPERTIES LABELS external
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/share/tensorcheck/python;PLAIN_PYTHON=${TENSORCHECK_PYTHON};TENSORCHECK_BUILD=${PROJECT_BINARY_DIR}"
    SKIP_REGULAR_EXPRESSION "_PYTHON: is not set;needs the conda-forge route")
endfunction()

foreach(tests test_with_numpy test_plugin test_wheel)
  tensorcheck_kernels_test(${tests} PLAIN_PYTHON)
endforeach()
foreach(tests Custom Formulas Options Isolation)
  tensorcheck_kernels_test(test_with_torch.${tests} TENSORCHECK_KERNELS_PYTHON)
endforeach()
tensorcheck_kernels_test(test_with_jax TENSORCHECK_FRAMEWORKS_PYTHON)
