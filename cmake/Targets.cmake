# What all of tensorcheck's targets share.

function(tensorcheck_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC ${public_includes} PRIVATE ${PROJECT_SOURCE_DIR})
  # The error bounds rely on each operation being rounded as it is written. Nothing reads errno or
  # the exception flags, which would keep code from being vectorised. No vector crosses a library.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math
                         -Wall -Wextra -Wpedantic -Wno-psabi
                         -Wno-missing-field-initializers $<$<BOOL:${TENSORCHECK_WERROR}>:-Werror>)
endfunction()

# Compiles the target's files of each folder as one, which halves the time of the build and the lint.
function(tensorcheck_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TENSORCHECK_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${folder}" folder)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP files_${folder})
  endforeach()
endfunction()

# Makes tensorcheck::NAME.
function(tensorcheck_library name)
  add_library(tensorcheck_${name} STATIC ${ARGN})
  add_library(tensorcheck::${name} ALIAS tensorcheck_${name})
  tensorcheck_configure(tensorcheck_${name})
  tensorcheck_unite(tensorcheck_${name})
endfunction()

function(tensorcheck_executable name)
  add_executable(${name} ${ARGN})
  tensorcheck_configure(${name})
endfunction()

# Shows a folder of the sources where the executables look for it, under share/tensorcheck, and
# installs it there.
function(tensorcheck_data source destination)
  set(link ${PROJECT_BINARY_DIR}/share/tensorcheck/${destination})
  cmake_path(GET link PARENT_PATH parent)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${link} SYMBOLIC)
  if(TENSORCHECK_INSTALL)
    install(DIRECTORY ${source}/ DESTINATION share/tensorcheck/${destination}
            PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE PATTERN tensorcheck-out EXCLUDE)
  endif()
endfunction()
