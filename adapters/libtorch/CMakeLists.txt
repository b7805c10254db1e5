find_package(Torch QUIET GLOBAL)
if(NOT Torch_FOUND)
  message(FATAL_ERROR "libtorch was not found. Add its folder to CMAKE_PREFIX_PATH, "
                      "or pass -DTENSORCHECK_LIBTORCH=OFF to build without that backend.")
endif()

# A library of its own, so that a benchmark can run the steps with no worker around them.
tensorcheck_library(libtorch_steps spell.cpp steps.cpp tensors.cpp)
target_link_libraries(tensorcheck_libtorch_steps PUBLIC tensorcheck::adapter torch)
target_include_directories(tensorcheck_libtorch_steps SYSTEM PUBLIC ${TORCH_INCLUDE_DIRS})
target_compile_options(tensorcheck_libtorch_steps PUBLIC -O1)

tensorcheck_executable(tensorcheck-libtorch main.cpp reproducer.cpp training.cpp)
target_link_libraries(tensorcheck-libtorch PRIVATE tensorcheck_libtorch_steps)
tensorcheck_unite(tensorcheck-libtorch)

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
tensorcheck_helpers_text()
tensorcheck_data(faults faults/libtorch)
