find_package(rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp diagnosis/*.cpp)
tensorcheck_library(training ${sources})
target_link_libraries(tensorcheck_training PUBLIC tensorcheck::adapter tensorcheck::output rapidcheck)
target_compile_definitions(tensorcheck_training PUBLIC TENSORCHECK_VERSION="${PROJECT_VERSION}")

# A library of its own, since only the command needs it, and not a user's tests.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} watch/*.cpp)
tensorcheck_library(watch ${sources})
target_link_libraries(tensorcheck_watch PUBLIC tensorcheck::training)
