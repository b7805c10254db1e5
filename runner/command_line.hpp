// The options of every command, and their help.
#pragma once

namespace tensorcheck {

/// Runs the command that the arguments name, and gives its exit status. Throws for bad usage.
int run_command_line(int argc, char** argv);

}  // namespace tensorcheck
