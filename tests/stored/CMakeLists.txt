tensorcheck_executable(compare-vectors compare_vectors.cpp)
target_link_libraries(compare-vectors PRIVATE tensorcheck::runner)
target_compile_options(compare-vectors PRIVATE -O1)
foreach(release release_1 release_2)
  add_test(NAME Stored.VectorsKeepTheirExpectations/${release}
           COMMAND compare-vectors ${CMAKE_CURRENT_SOURCE_DIR}/${release}/vectors.jsonl)
endforeach()

if(TENSORCHECK_INSTALL)
  tensorcheck_sdk_test(stored_test PROPERTIES LABELS external)
  add_dependencies(stored_test planted-worker)
endif()
