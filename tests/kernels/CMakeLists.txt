set(python_test_environment PYTHONPATH=${PROJECT_BINARY_DIR}/share/tensorcheck/python
                            TENSORCHECK_BUILD=${PROJECT_BINARY_DIR})

# tensorcheck_kernels_test(TESTS [ON ENVIRONMENT] [ALL])
function(tensorcheck_kernels_test tests)
  tensorcheck_python_test(kernels/${tests} ${tests} ${ARGN})
endfunction()

tensorcheck_kernels_test(test_with_numpy)
tensorcheck_kernels_test(test_uses_numpy)
tensorcheck_kernels_test(test_uses_torch ON TORCH)
tensorcheck_kernels_test(test_with_torch.Custom ON TORCH)
tensorcheck_kernels_test(test_with_torch.Formulas ON TORCH)
tensorcheck_kernels_test(test_with_torch.Options ON TORCH)
tensorcheck_kernels_test(test_with_torch.Isolation ON TORCH)
tensorcheck_kernels_test(test_layers ON TORCH)
tensorcheck_kernels_test(test_precision ON TORCH)
tensorcheck_kernels_test(test_with_jax ON FRAMEWORKS ALL)

tensorcheck_kernels_test(test_tracer_numpy)
tensorcheck_kernels_test(test_tracer_aten ON TORCH)
tensorcheck_kernels_test(test_tracer_torch ON TORCH)
tensorcheck_kernels_test(test_tracer_jax ON FRAMEWORKS ALL)

tensorcheck_kernels_test(test_plugin)
tensorcheck_python_test(kernels/test_plugin_oldest test_plugin ON OLDEST ALL)
tensorcheck_kernels_test(test_wheel CONDA)
set_tests_properties(kernels/test_wheel PROPERTIES RESOURCE_LOCK build)
