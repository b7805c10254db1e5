find_package(GTest REQUIRED)
find_package(MPFR REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
include(GoogleTest)

tensorcheck_library(planted
  planted/axis.cpp planted/gradients.cpp planted/hunt.cpp planted/indexing.cpp planted/functions.cpp
  planted/function_variants.cpp planted/numeric.cpp planted/planted.cpp planted/sharing.cpp planted/sizes.cpp
  planted/transforms.cpp planted/variants.cpp planted/array_api.cpp planted/windows.cpp
  planted/fast_convolutions.cpp)
target_link_libraries(tensorcheck_planted PUBLIC tensorcheck::runner)
target_compile_definitions(tensorcheck_planted PUBLIC TENSORCHECK_SOURCE="${PROJECT_SOURCE_DIR}")
target_compile_options(tensorcheck_planted PRIVATE -O1)

tensorcheck_executable(planted-worker planted/worker.cpp)
target_link_libraries(planted-worker PRIVATE tensorcheck::planted)

file(GLOB unit_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/*.cpp)
tensorcheck_executable(unit-tests fuzz/targets.cpp ${unit_tests})
target_link_libraries(unit-tests PRIVATE
  tensorcheck::planted tensorcheck::rapidcheck GTest::gtest_main MPFR::mpfr)
target_compile_options(unit-tests PRIVATE -O0)
tensorcheck_unite(unit-tests)
gtest_discover_tests(unit-tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
                     PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)

foreach(topic export faults first_run gate layout libraries manual running)
  add_test(NAME cli/${topic} COMMAND Python3::Interpreter -B -m unittest test_${topic}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties(cli/${topic} PROPERTIES ENVIRONMENT TENSORCHECK_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()

include(PythonTests.cmake)
add_subdirectory(guides)
add_subdirectory(kernels)
add_subdirectory(known)
add_subdirectory(loops)
add_subdirectory(python)
add_subdirectory(sdk)
add_subdirectory(watch)
