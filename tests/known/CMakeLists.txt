tensorcheck_executable(mutate-known-faults mutate.cpp)
target_link_libraries(mutate-known-faults PRIVATE tensorcheck::runner)
target_compile_options(mutate-known-faults PRIVATE -O0)
add_dependencies(mutate-known-faults product)

# The tests of the Python libraries and of ggml run it themselves.
foreach(backend libtorch xtensor)
  if(TARGET tensorcheck-${backend})
    add_test(NAME known/${backend}
             COMMAND mutate-known-faults ${backend} ${CMAKE_CURRENT_SOURCE_DIR}/neighbours/${backend})
  endif()
endforeach()
