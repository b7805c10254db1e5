tensorcheck_executable(compare-vectors compare_vectors.cpp)
target_link_libraries(compare-vectors PRIVATE tensorcheck::runner)
target_compile_options(compare-vectors PRIVATE -O1)
add_test(NAME Release1.VectorsKeepTheirExpectations
         COMMAND compare-vectors ${CMAKE_CURRENT_SOURCE_DIR}/stored/vectors.jsonl)

if(TENSORCHECK_INSTALL)
  tensorcheck_sdk_test(release_1_test PROPERTIES LABELS external)
  add_dependencies(release_1_test planted-worker)
endif()
