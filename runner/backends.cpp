#include "runner/backends.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include <tensorcheck/error.hpp>
#include <tensorcheck/files.hpp>

#include "adapters/protocol/worker.hpp"
#include "output/text.hpp"
#include "program/json/forms.hpp"
#include "properties/judge/reference_backend.hpp"
#include "properties/known/match.hpp"

namespace tensorcheck {
namespace {

namespace fs = std::filesystem;

constexpr auto builtins =
    name_list("libtorch", "xtensor", "reference", "numpy", "torch", "tensorflow", "jax", "mlx",
              "torch-compile", "jax-jit", "tensorflow-xla", "onnxruntime");
constexpr auto prefixes = name_list("torch-compile:", "python:", "loop:", "exec:");

bool is_in_cpp(const std::string& name) { return name == "libtorch" || name == "xtensor"; }

fs::path worker_path(const std::string& name) {
  return installation_root() / "bin" / ("tensorcheck-" + name);
}

Command compiled_command(const std::string& name) {
  const fs::path program = worker_path(name);
  if (!fs::exists(program)) {
    throw InputError(
        fmt::format("{} is missing: its adapter was not built; configure with -DTENSORCHECK_{}=ON",
                    name, name == "libtorch" ? "LIBTORCH" : "XTENSOR"));
  }
  return {{program.string()}, {}};
}

Command python_command(const std::string& name, const BackendOptions& options) {
  // The command that pip installs names the interpreter of its environment.
  std::string python =
      options.python.empty() ? environment_value("TENSORCHECK_PYTHON") : options.python;
  // The build leaves a link to the interpreter that it found, which has NumPy.
  if (python.empty())
    python = fs::exists(data_folder() / "python3")
                 ? fs::read_symlink(data_folder() / "python3").string()
                 : "python3";
  const std::string users_path = environment_value("PYTHONPATH");
  return {{python, "-m", "tensorcheck_adapters", name},
          {fmt::format("PYTHONPATH={}{}{}", (data_folder() / "python").string(),
                       users_path.empty() ? "" : ":", users_path)}};
}

Command command_of(const std::string& name, const BackendOptions& options) {
  Command command;
  if (name.starts_with("exec:")) {
    command.arguments = {"/bin/sh", "-c", name.substr(name.find(':') + 1)};
  } else {
    command = is_in_cpp(name) ? compiled_command(name) : python_command(name, options);
  }
  command.environment.push_back("TENSORCHECK_DEVICE=" + options.device);
  // Idle OpenMP threads would spin on the cores that the other jobs need.
  if (environment_value("OMP_WAIT_POLICY").empty())
    command.environment.emplace_back("OMP_WAIT_POLICY=passive");
  if (options.fills_memory) command.environment.emplace_back("MALLOC_PERTURB_=165");
  return command;
}

void add_users_declarations(Declaration& declaration, const BackendOptions& options) {
  for (const std::string& file : options.declarations) read_declarations(file, declaration);
  for (const auto& [name, value] : split_settings(options.conventions)) {
    set_convention(declaration.conventions, name, value);
    declaration.conventions.sources[name] = "declared with --convention";
  }
  for (const std::string& file : options.known_faults) {
    std::ranges::move(read_known_faults(file), std::back_inserter(declaration.known_faults));
  }
}

/// The shortest way to name this program from where the user is.
std::string own_name() {
  const fs::path launcher = environment_value("TENSORCHECK_LAUNCHER");
  const fs::path program =
      launcher.empty() ? installation_root() / "bin" / "tensorcheck" : launcher;
  std::error_code ignored;
  std::istringstream folders(environment_value("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (fs::equivalent(fs::path(folder) / "tensorcheck", program, ignored)) return "tensorcheck";
  }
  const std::string relative = fs::relative(program, ignored).string();
  if (relative.empty() || relative.starts_with("..")) return program.string();
  return relative.find('/') == std::string::npos ? "./" + relative : relative;
}

}  // namespace

Settings split_settings(const std::vector<std::string>& conventions) {
  Settings settings;
  for (const std::string& setting : conventions) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos)
      throw InputError(fmt::format("--convention takes NAME=VALUE, not '{}'", setting));
    settings.emplace_back(setting.substr(0, equals), setting.substr(equals + 1));
  }
  return settings;
}

std::vector<std::string> default_backends(const BackendOptions& options) {
  if (fs::exists(worker_path("libtorch")) || fs::exists(worker_path("xtensor")))
    return {"libtorch", "xtensor"};
  Command command = python_command("--installed", options);
  command.environment.push_back(fmt::format("TENSORCHECK_PROTOCOL={}", protocol::version));
  Process python(command);
  std::string_view names;
  if (python.await(python.channel, Seconds(6 * options.timeout), python.pid(), names) !=
          Process::Wait::frame ||
      names == "[]") {
    throw InputError(fmt::format(
        "no backend was built, and {} has none of NumPy, PyTorch, TensorFlow, JAX and MLX: "
        "name another interpreter with --python, or a backend with --backend",
        command.arguments[0]));
  }
  return Json::parse(names).get<std::vector<std::string>>();
}

std::span<const std::string_view> builtin_backends() { return builtins; }

std::string plain_name(const std::string& name) {
  constexpr std::string_view loop = "loop:";
  if (!name.starts_with(loop)) return name;
  fs::path path;
  for (const fs::path& part : fs::path(name.substr(loop.size()))) {
    if (part != ".") path /= part;
  }
  return path.empty() ? name : std::string(loop) + path.string();
}

void check_backend(const std::string& name, const BackendOptions& options) {
  const auto prefix =
      std::ranges::find_if(prefixes, [&](std::string_view each) { return name.starts_with(each); });
  if (prefix != prefixes.end() && name == *prefix)
    throw InputError(fmt::format("the backend '{}' needs a name after its colon", name));
  if (prefix == prefixes.end() && std::ranges::count(builtins, name) == 0) {
    std::vector<std::string_view> valid(builtins.begin(), builtins.end());
    valid.insert(valid.end(),
                 {"torch-compile:NAME", "python:MODULE", "loop:FILE.py", "exec:COMMAND"});
    throw_unknown_name("backend", name, valid);
  }
  const bool has_devices = name == "libtorch" || name == "torch" ||
                           name.starts_with("torch-compile") || name.starts_with("exec:");
  if (options.device != "cpu" && !has_devices) {
    throw InputError(
        fmt::format("--device {} is for libtorch, torch and torch-compile, and not for {}",
                    options.device, name));
  }
  Declaration scratch;
  add_users_declarations(scratch, options);
}

std::unique_ptr<Adapter> open_backend(const std::string& name, const BackendOptions& options) {
  check_backend(name, options);
  const auto declared = [&](auto adapter) -> std::unique_ptr<Adapter> {
    add_users_declarations(adapter->declaration(), options);
    std::ranges::for_each(adapter->declaration().known_faults, check_mistakes);
    return adapter;
  };
  if (name == "reference") return declared(std::make_unique<ReferenceBackend>());
  return declared(std::make_unique<Worker>(name, command_of(plain_name(name), options),
                                           Seconds(options.timeout)));
}

std::function<std::unique_ptr<Adapter>(bool)> opener_of(const std::string& name,
                                                        const BackendOptions& options) {
  return [name, options](bool fills_memory) {
    BackendOptions own = options;
    own.fills_memory = fills_memory;
    return open_backend(name, own);
  };
}

std::vector<std::string> backend_flags(const std::string& backend, const BackendOptions& options) {
  std::vector<std::string> words{"--backend", backend};
  if (!options.python.empty()) words.insert(words.end(), {"--python", options.python});
  if (options.device != "cpu") words.insert(words.end(), {"--device", options.device});
  if (options.timeout != BackendOptions().timeout)
    words.insert(words.end(), {"--timeout", fmt::format("{}", options.timeout)});
  for (const std::string& each : options.conventions)
    words.insert(words.end(), {"--convention", each});
  for (const std::string& each : options.declarations)
    words.insert(words.end(), {"--declarations", each});
  for (const std::string& each : options.known_faults)
    words.insert(words.end(), {"--known-faults", each});
  return words;
}

std::string own_command_line(std::vector<std::string> words) {
  words.insert(words.begin(), own_name());
  return shell_command(words);
}

std::string case_command_line(const std::string& command, const fs::path& path,
                              const std::vector<std::string>& flags) {
  std::vector<std::string> words{command,
                                 (path.string().starts_with('-') ? "." / path : path).string()};
  words.insert(words.end(), flags.begin(), flags.end());
  return own_command_line(words);
}

}  // namespace tensorcheck
