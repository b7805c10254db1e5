// From a backend's name to a running adapter.
#pragma once

#include <functional>
#include <memory>

#include <tensorcheck/adapter.hpp>

namespace tensorcheck {

struct BackendOptions {
  std::string python;  ///< The interpreter of Python backends. Empty: the default one.
  std::string device = "cpu";
  double timeout = 10;                   ///< Seconds without a reply, after which a case hangs.
  std::vector<std::string> conventions;  ///< Each is `name=value`, and overrides the backend's own.
  std::vector<std::string> known_faults;  ///< Files whose entries join the backend's own.
  std::vector<std::string> declarations;  ///< Files of conventions and parts of a domain.
  /// Its allocator fills the blocks that it hands out and takes back with a pattern.
  bool fills_memory = false;
};

using Settings = std::vector<std::pair<std::string, std::string>>;

/// The name and the value of each `--convention NAME=VALUE`. Throws an InputError.
Settings split_settings(const std::vector<std::string>& conventions);

/// libtorch and xtensor. If neither was built, the libraries that the interpreter has.
std::vector<std::string> default_backends(const BackendOptions& options);

/// The names that need no argument.
std::span<const std::string_view> builtin_backends();

/// The canonical spelling of a backend's name: `loop:./my_loop.py` becomes `loop:my_loop.py`.
std::string plain_name(const std::string& name);

/// Throws an InputError for a name that is no backend's, or a bad option. It starts nothing.
void check_backend(const std::string& name, const BackendOptions& options);

/// Throws an InputError that says why the backend is missing, or cannot start.
std::unique_ptr<Adapter> open_backend(const std::string& name, const BackendOptions& options);

/// The same for further workers, with or without `fills_memory`.
std::function<std::unique_ptr<Adapter>(bool)> opener_of(const std::string& name,
                                                        const BackendOptions& options);

/// The flags that choose this backend with these options.
std::vector<std::string> backend_flags(const std::string& backend, const BackendOptions& options);

/// This program with these arguments, quoted for a shell.
std::string own_command_line(std::vector<std::string> words);

/// One of our commands on a case file or a folder, quoted for a shell.
std::string case_command_line(const std::string& command, const std::filesystem::path& path,
                              const std::vector<std::string>& flags);

}  // namespace tensorcheck
