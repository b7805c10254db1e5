tensorcheck_library(adapter
  adapter.cpp paced.cpp serve.cpp worker.cpp cpp_source/frame.cpp cpp_source/idiom.cpp cpp_source/text.cpp
  protocol/binary.cpp protocol/frames.cpp protocol/interrupt.cpp protocol/keeper.cpp protocol/linux.cpp
  protocol/messages.cpp protocol/process.cpp protocol/raw_values.cpp protocol/worker.cpp)
target_link_libraries(tensorcheck_adapter PUBLIC tensorcheck::reference)

tensorcheck_data(template template)

foreach(backend libtorch xtensor)
  string(TOUPPER TENSORCHECK_${backend} option)
  if(${option})
    add_subdirectory(${backend})
  else()
    message(STATUS "tensorcheck: the ${backend} backend will be missing (${option} is OFF)")
    file(REMOVE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/tensorcheck-${backend})
  endif()
endforeach()
