# SLEEF, as the target SLEEF::sleef. Debian's package has no configuration for CMake.
find_library(SLEEF_LIBRARY sleef)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(SLEEF REQUIRED_VARS SLEEF_LIBRARY)
if(SLEEF_FOUND AND NOT TARGET SLEEF::sleef)
  add_library(SLEEF::sleef INTERFACE IMPORTED)
  target_link_libraries(SLEEF::sleef INTERFACE ${SLEEF_LIBRARY})
endif()
