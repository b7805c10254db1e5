find_package(Torch QUIET)
if(NOT Torch_FOUND)
  message(FATAL_ERROR "libtorch was not found. Add its folder to CMAKE_PREFIX_PATH, "
                      "or pass -DTENSORCHECK_LIBTORCH=OFF to build without that backend.")
endif()

tensorcheck_executable(tensorcheck-libtorch main.cpp reproducer.cpp steps.cpp tensors.cpp training.cpp)
target_link_libraries(tensorcheck-libtorch PRIVATE tensorcheck::adapter torch)
target_include_directories(tensorcheck-libtorch SYSTEM PRIVATE ${TORCH_INCLUDE_DIRS})
target_compile_options(tensorcheck-libtorch PRIVATE -O1)

cmake_path(GET TORCH_LIBRARY PARENT_PATH library_folder)
set(libraries -Wl,--no-as-needed -ltorch -ltorch_cpu -lc10)
if(NOT library_folder MATCHES "^(/usr)?/lib")
  list(PREPEND libraries -L${library_folder} -Wl,-rpath,${library_folder})
  # The library under test is not copied into an installation.
  set_target_properties(tensorcheck-libtorch PROPERTIES INSTALL_RPATH ${library_folder})
endif()
separate_arguments(flags UNIX_COMMAND "${TORCH_CXX_FLAGS}")
tensorcheck_build_line(SOURCE reproducer.cpp
  INCLUDES ${TORCH_INCLUDE_DIRS} FLAGS ${flags} LIBRARIES ${libraries})
tensorcheck_data(faults faults/libtorch)
