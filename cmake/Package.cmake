# `cmake --install`, CPack, and find_package(tensorcheck) for an installation and for the build tree.

set(sdk_libraries adapter reference)
set(executables)
set(dependencies fmt::fmt)
if(NOT Iconv_IS_BUILT_IN)
  list(APPEND dependencies Iconv::Iconv)
endif()
if(TENSORCHECK_RUNNER)
  list(APPEND sdk_libraries output training properties gtest rapidcheck)
  list(APPEND executables tensorcheck)
  find_package(rapidcheck REQUIRED)
  list(APPEND dependencies rapidcheck)
endif()
foreach(worker tensorcheck-libtorch tensorcheck-xtensor)
  if(TARGET ${worker})
    list(APPEND executables ${worker})
  endif()
endforeach()

# The libraries that ours need travel with them, so that a user installs none.

# Installs a library under the name by which programs load it, and gives that name.
function(tensorcheck_bundle file folder result)
  file(REAL_PATH ${file} real)
  cmake_path(GET real FILENAME name)
  if(NOT name MATCHES "\\.a$")
    execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${real} OUTPUT_VARIABLE headers
                    COMMAND_ERROR_IS_FATAL ANY)
    if(headers MATCHES "SONAME +([^\n]+)")
      set(name ${CMAKE_MATCH_1})
    endif()
  endif()
  install(FILES ${real} DESTINATION ${folder} RENAME ${name})
  # The debugging information of a C++ runtime outweighs all the rest.
  install(CODE "execute_process(COMMAND [[${CMAKE_STRIP}]] --strip-debug
                  \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${folder}/${name}\")")
  set(${result} ${name} PARENT_SCOPE)
endfunction()

foreach(dependency IN LISTS dependencies)
  string(REGEX REPLACE ".*::" "" name ${dependency})
  if(name STREQUAL Iconv)
    set(build_Iconv ${Iconv_LIBRARY})
  else()
    get_target_property(build_${name} ${dependency} LOCATION)
  endif()
  tensorcheck_bundle(${build_${name}} lib/tensorcheck file)
  set(install_${name} "\${prefix}/lib/tensorcheck/${file}")
endforeach()
set(build_sleef ${SLEEF_LIBRARY})
tensorcheck_bundle(${SLEEF_LIBRARY} lib/tensorcheck file)
set(install_sleef "\${prefix}/lib/tensorcheck/${file}")
if(TENSORCHECK_RUNNER)
  tensorcheck_bundle(${GMP_LIBRARY} lib/tensorcheck file)
  tensorcheck_bundle(${GMP_CXX_LIBRARY} lib/tensorcheck file)
endif()

# So does the C++ runtime, unless it is the system's. It has a folder of its own, so that it cannot
# hide a newer one from a user's program.
set(build_runtime)
set(install_runtime)
foreach(name libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name}
                  OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(IS_ABSOLUTE "${found}" AND NOT found MATCHES "^(/usr)?/lib")
    # The environment's own copy is the one that its other libraries were built for.
    cmake_path(REPLACE_FILENAME build_fmt ${name} OUTPUT_VARIABLE beside_fmt)
    if(EXISTS ${beside_fmt} AND NOT beside_fmt MATCHES "^(/usr)?/lib")
      set(found ${beside_fmt})
    endif()
    tensorcheck_bundle(${found} lib/tensorcheck/c++ file)
    list(APPEND build_runtime ${found})
    list(APPEND install_runtime "\${prefix}/lib/tensorcheck/c++/${file}")
  endif()
endforeach()

# Executables and libraries. Data is installed by tensorcheck_data.

foreach(executable IN LISTS executables)
  set_property(TARGET ${executable} APPEND PROPERTY INSTALL_RPATH
               $ORIGIN/../lib/tensorcheck $ORIGIN/../lib/tensorcheck/c++)
  install(TARGETS ${executable} RUNTIME DESTINATION bin)
endforeach()

set(build_archives)
set(install_archives)
foreach(name IN LISTS sdk_libraries)
  install(TARGETS tensorcheck_${name} ARCHIVE DESTINATION lib)
  list(APPEND build_archives $<TARGET_FILE:tensorcheck_${name}>)
  list(APPEND install_archives "\${prefix}/lib/$<TARGET_FILE_NAME:tensorcheck_${name}>")
endforeach()

install(DIRECTORY docs/ DESTINATION share/doc/tensorcheck)

# RapidCheck's headers must be those of the copy that travels with us. They get a folder of their
# own, so that a user's program sees no other package of our environment.
if(TENSORCHECK_RUNNER)
  get_target_property(folders rapidcheck INTERFACE_INCLUDE_DIRECTORIES)
  find_path(RAPIDCHECK_HEADERS rapidcheck.h HINTS ${folders} REQUIRED)
  set(build_rapidcheck_include ${PROJECT_BINARY_DIR}/include/tensorcheck/bundled)
  set(install_rapidcheck_include "\${prefix}/include/tensorcheck/bundled")
  file(COPY ${RAPIDCHECK_HEADERS}/rapidcheck.h ${RAPIDCHECK_HEADERS}/rapidcheck
       DESTINATION ${build_rapidcheck_include})
  install(DIRECTORY ${build_rapidcheck_include} DESTINATION include/tensorcheck)
endif()

# find_package

set(build_include ${public_includes})
set(install_include "\${prefix}/include")
set(build_folder ${PROJECT_BINARY_DIR}/lib/cmake/tensorcheck)
set(install_folder ${PROJECT_BINARY_DIR}/CMakeFiles/package)
include(CMakePackageConfigHelpers)
foreach(tree build install)
  foreach(name include archives fmt Iconv sleef rapidcheck rapidcheck_include runtime)
    set(${name} "${${tree}_${name}}")
  endforeach()
  file(READ ${CMAKE_CURRENT_LIST_DIR}/tensorcheckConfig.cmake.in text)
  string(CONFIGURE "${text}" text @ONLY)
  file(GENERATE OUTPUT ${${tree}_folder}/tensorcheckConfig.cmake CONTENT "${text}")
  write_basic_package_version_file(${${tree}_folder}/tensorcheckConfigVersion.cmake
                                   COMPATIBILITY AnyNewerVersion)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             ${CMAKE_CURRENT_LIST_DIR}/tensorcheckConfig.cmake.in)
install(DIRECTORY ${install_folder}/ DESTINATION lib/cmake/tensorcheck)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME
    tensorcheck-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
