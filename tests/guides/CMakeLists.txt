file(GLOB guides CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/guides/*.md)
foreach(page ${guides} readme)
  cmake_path(GET page STEM name)
  string(REPLACE "-" "_" method test_${name})
  tensorcheck_python_test(guides/${name} test_guides.Followed.${method} ON TORCH CONDA)
endforeach()

# These call ./dev, which builds.
set_tests_properties(guides/readme guides/check-a-library guides/check-a-compiler guides/check-a-kernel
                     PROPERTIES RESOURCE_LOCK build)
