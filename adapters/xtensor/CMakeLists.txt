find_package(xtensor QUIET)
if(NOT xtensor_FOUND)
  message(FATAL_ERROR "xtensor was not found. Add its folder to CMAKE_PREFIX_PATH, "
                      "or pass -DTENSORCHECK_XTENSOR=OFF to build without that backend.")
endif()

# Only its headers are needed: they hold a BLAS of their own, which FLENS_BLAS selects.
find_path(XTENSOR_BLAS_INCLUDE_DIR xtensor-blas/xlinalg.hpp)
if(NOT XTENSOR_BLAS_INCLUDE_DIR)
  message(FATAL_ERROR "xtensor-blas was not found. Add its folder to CMAKE_PREFIX_PATH, "
                      "or pass -DTENSORCHECK_XTENSOR=OFF to build without that backend.")
endif()

tensorcheck_executable(tensorcheck-xtensor
  fused.cpp functions.cpp main.cpp matmul.cpp mixed.cpp reproducer.cpp scaffold.cpp spelling.cpp)
set(parts tensorcheck-xtensor)
foreach(element double float int64_t int32_t int16_t int8_t uint8_t bool)
  set(part tensorcheck_xtensor_${element})
  add_library(${part} OBJECT typed.cpp)
  tensorcheck_configure(${part})
  target_compile_definitions(${part} PRIVATE TENSORCHECK_ELEMENT=${element})
  target_link_libraries(tensorcheck-xtensor PRIVATE ${part})
  # The linter reads the same templates once, with the type that reaches most of them.
  if(NOT element STREQUAL float)
    set_target_properties(${part} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
  list(APPEND parts ${part})
endforeach()

# Older versions do not support C++20: there GCC takes every temporary for one of rank 4
# (xtensor-stack/xtensor#1970). This flag gives them the template matching that they expect.
set(dialect)
if(xtensor_VERSION VERSION_LESS 0.26 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(dialect -fno-new-ttp-matching)
endif()

foreach(part IN LISTS parts)
  target_link_libraries(${part} PRIVATE xtensor)
  target_compile_definitions(${part} PRIVATE
    TENSORCHECK_INFERS_EXTENTS=$<VERSION_GREATER_EQUAL:${xtensor_VERSION},0.25>)
  # Thousands of expression types: more optimisation would only lengthen the build.
  target_compile_options(${part} PRIVATE -Og ${dialect})
endforeach()
target_link_libraries(tensorcheck-xtensor PRIVATE tensorcheck::adapter)
target_include_directories(tensorcheck-xtensor SYSTEM PRIVATE ${XTENSOR_BLAS_INCLUDE_DIR})
set_source_files_properties(matmul.cpp PROPERTIES COMPILE_DEFINITIONS XTENSOR_USE_FLENS_BLAS)
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS TENSORCHECK_XTENSOR_VERSION="${xtensor_VERSION}")

get_target_property(xtensor_folders xtensor INTERFACE_INCLUDE_DIRECTORIES)
get_target_property(xtl_folders xtl INTERFACE_INCLUDE_DIRECTORIES)
tensorcheck_build_line(SOURCE scaffold.cpp FLAGS ${dialect} -DXTENSOR_USE_FLENS_BLAS
                       INCLUDES ${xtensor_folders} ${xtl_folders} ${XTENSOR_BLAS_INCLUDE_DIR})
set_source_files_properties(scaffold.cpp PROPERTIES COMPILE_DEFINITIONS
  TENSORCHECK_HEADER_FOLDERS=$<VERSION_GREATER_EQUAL:${xtensor_VERSION},0.26>)
tensorcheck_helpers_text()
tensorcheck_data(faults faults/xtensor)
