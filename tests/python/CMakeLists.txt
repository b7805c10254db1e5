if(NOT TENSORCHECK_PYTHON)
  return()
endif()

# Runs a module or a class of tests. One whose tests were all skipped shows as skipped.
function(tensorcheck_python_test name tests)
  add_test(NAME python/${name} COMMAND ${TENSORCHECK_PYTHON} -m unittest --verbose ${tests}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(python/${name} PROPERTIES
    LABELS external
    ENVIRONMENT "PYTHONDONTWRITEBYTECODE=1;TENSORCHECK_COMMAND=$<TARGET_FILE:tensorcheck>"
    SKIP_REGULAR_EXPRESSION "TENSORCHECK_[A-Z]+_PYTHON is not set")
endfunction()

tensorcheck_python_test(protocol test_protocol)
tensorcheck_python_test(numpy test_numpy)
tensorcheck_python_test(namespaces test_namespaces)
tensorcheck_python_test(verdicts test_verdicts)
tensorcheck_python_test(endings test_endings)
tensorcheck_python_test(known_faults test_known_faults)
tensorcheck_python_test(array_api test_frameworks.ArrayApi)
tensorcheck_python_test(torch test_frameworks.Torch)
tensorcheck_python_test(tensorflow test_frameworks.TensorFlow)
tensorcheck_python_test(jax test_frameworks.Jax)
tensorcheck_python_test(mlx test_frameworks.Mlx)
tensorcheck_python_test(compiler test_compilers.OfNumPy)
tensorcheck_python_test(torch_compile test_compilers.TorchCompile)
tensorcheck_python_test(dynamo_backends test_compilers.DynamoBackends)
tensorcheck_python_test(jax_jit test_compilers.JaxJit)
tensorcheck_python_test(tensorflow_xla test_compilers.TensorFlowXla)
tensorcheck_python_test(onnxruntime test_compilers.OnnxRuntime)
