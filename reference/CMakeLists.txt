# program/ reads the entries of ops/, so the two folders make one library.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ../program/*.cpp *.cpp)
tensorcheck_library(reference ${sources})
target_link_libraries(tensorcheck_reference PUBLIC fmt::fmt nlohmann_json::nlohmann_json Iconv::Iconv)
target_link_libraries(tensorcheck_reference PRIVATE SLEEF::sleef)
# GCC takes the buffer of a short string inside a variant for memory that is freed.
target_compile_options(tensorcheck_reference PRIVATE -Wno-free-nonheap-object)
