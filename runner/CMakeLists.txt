find_package(CLI11 REQUIRED)
find_package(GMP REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources main.cpp command_line.cpp)
tensorcheck_library(runner ${sources})
target_link_libraries(tensorcheck_runner PUBLIC
  tensorcheck::properties tensorcheck::watch GMP::gmpxx Threads::Threads)

tensorcheck_executable(tensorcheck main.cpp command_line.cpp)
target_link_libraries(tensorcheck PRIVATE tensorcheck::runner CLI11::CLI11)
# Parsing options is not worth more. At -O0 the linker would give everyone its slow std::vector.
target_compile_options(tensorcheck PRIVATE -O1)
add_executable(tensorcheck::command ALIAS tensorcheck)
