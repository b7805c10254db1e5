# One test for each backend and property. A backend that was not built shows as disabled.
tensorcheck_executable(conformance_test conformance_test.cpp)
target_link_libraries(conformance_test PRIVATE tensorcheck::gtest tensorcheck::runner GTest::gtest_main)
target_compile_options(conformance_test PRIVATE -O0)
target_compile_definitions(conformance_test PRIVATE
  TENSORCHECK_LIBTORCH=$<BOOL:${TENSORCHECK_LIBTORCH}> TENSORCHECK_XTENSOR=$<BOOL:${TENSORCHECK_XTENSOR}>)
add_dependencies(conformance_test product)
gtest_discover_tests(conformance_test TEST_PREFIX conformance. DISCOVERY_MODE PRE_TEST
                     PROPERTIES LABELS conformance)
