#include <exception>

#include "adapters/protocol/linux.hpp"
#include "output/publish.hpp"
#include "runner/command_line.hpp"

int main(int argc, char** argv) {
  tensorcheck::os::keep_freed_memory();  // A large case then reuses the pages of the last one.
  try {
    return tensorcheck::run_command_line(argc, argv);
  } catch (const std::exception& error) {
    tensorcheck::print_error(error.what());
    return tensorcheck::bad_input;
  }
}
