#include "runner/command_line.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include <tensorcheck/error.hpp>

#include "runner/commands/commands.hpp"

namespace tensorcheck {
namespace {

constexpr const char* backend_help =
    "libtorch, xtensor, reference, numpy, torch, tensorflow, jax, mlx, torch-compile[:NAME], "
    "jax-jit, tensorflow-xla, onnxruntime, python:MODULE, loop:FILE.py "
    "or exec:COMMAND";
constexpr const char* default_help =
    "the first two; if neither was built, the libraries that Python has";
constexpr const char* verbose_help =
    "Also print each property, each known fault, and the ops and dtypes that were checked";
constexpr const char* suite_help =
    "A suite, or one property as suite/name; may be repeated (default: all that suit it)";

/// Adds a subcommand whose options live as long as the parser, and which sets `status` when it
/// runs.
template <class Options, class Action>
std::pair<CLI::App*, Options*> add_command(CLI::App& app, int& status, const char* name,
                                           const char* help, Action action) {
  const auto options = std::make_shared<Options>();
  return {app.add_subcommand(name, help)->callback([options, action, &status] {
            status = action(*options);
          }),
          options.get()};
}

/// An option that takes one value each time it is given, so that it cannot swallow a positional
/// argument.
CLI::Option* add_repeatable(CLI::App& command, const char* name, std::vector<std::string>& values,
                            const char* type, const std::string& help) {
  return command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

/// Checks a number, with a readable message. It also keeps a negative one from wrapping around in
/// an unsigned option.
CLI::Validator number_from(double low, double high, bool whole = true) {
  const auto check = [=](const std::string& text) {
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    const bool digits = text.find_first_not_of("0123456789") == std::string::npos &&
                        (text.size() == 1 || text[0] != '0');
    const bool valid =
        !text.empty() && *end == '\0' && value >= low && value <= high && (digits || !whole);
    return valid ? ""
                 : fmt::format("expected a {} from {:g} to {:g}, found '{}'",
                               whole ? "whole number" : "number", low, high, text);
  };
  return {check, ""};
}

template <class Value>
CLI::Option* add_value(CLI::App& command, const char* name, Value& value, const char* type,
                       const char* help) {
  return command.add_option(name, value, help)->type_name(type);
}

template <class Value>
CLI::Option* add_count(CLI::App& command, const char* name, Value& value, const char* help) {
  return add_value(command, name, value, "N", help)->check(number_from(1, 1e15));
}

void add_python_option(CLI::App& command, BackendOptions& options) {
  add_value(command, "--python", options.python, "PATH", "The interpreter for Python backends");
}

void add_backend_options(CLI::App& command, BackendOptions& options) {
  add_python_option(command, options);
  command.add_option("--device", options.device, "Where PyTorch or an exec: adapter computes")
      ->check(CLI::IsMember({"cpu", "cuda"}));
  add_value(command, "--timeout", options.timeout, "SECONDS",
            "When a case counts as a hang (default 10)")
      ->check(number_from(0.01, 1e6, false));
  add_repeatable(command, "--known-faults", options.known_faults, "FILE",
                 "Your own known faults; may be repeated");
  add_repeatable(command, "--convention", options.conventions, "NAME=VALUE",
                 "Declare a behaviour as intended; may be repeated");
  add_repeatable(command, "--declarations", options.declarations, "FILE",
                 "Your library's conventions and domain; may be repeated");
}

void add_gate_options(CLI::App& command, GateOptions& options) {
  auto* against = add_value(command, "--against", options.against, "B",
                            "The old build: only a fault that it does not share fails the run");
  auto* python = add_value(command, "--against-python", options.against_python, "PATH",
                           "The old build's interpreter. Alone, it implies the same backend");
  auto* baseline = add_value(command, "--baseline", options.baseline, "FILE",
                             "The same from the old build's stored results");
  auto* write = add_value(command, "--write-baseline", options.write_baseline, "FILE",
                          "Store this build's results, for --baseline");
  for (CLI::Option* each : {against, python, baseline, write}) {
    each->excludes("--strict")->check([](const std::string& text) {
      return text.empty() ? "it is empty" : "";
    });
  }
  for (CLI::Option* each : {baseline, write})
    each->excludes(against)->excludes(python)->excludes("--time");
  write->excludes(baseline)->excludes("--fail-fast");
}

void add_run(CLI::App& app, int& status) {
  const auto [command, options] =
      add_command<RunOptions>(app, status, "run", "Check backends on generated cases", run_command);
  add_repeatable(*command, "--backend", options->backends, "B",
                 fmt::format("{}; may be repeated (default: {})", backend_help, default_help));
  add_repeatable(*command, "--suite", options->suites, "S", suite_help);
  auto* cases = add_count(*command, "--cases", options->cases, "Cases for each property");
  add_value(*command, "--time", options->time, "SECONDS", "Search for this long instead")
      ->check(number_from(0.001, 1e9, false))
      ->excludes(cases);
  add_value(*command, "--seed", options->seed, "N", "Default: a random one, or 0 with --shard")
      ->check(number_from(0, 0x1p64));
  add_value(*command, "--jobs", options->jobs, "N", "Workers at once (default: the cores, up to 8)")
      ->check(number_from(1, 256));
  add_value(*command, "--shard", options->shard, "I/N", "Run part I of N, counted from 1");
  command->add_flag("--strict", options->strict, "Known faults fail the run too");
  command->add_flag("--fail-fast", options->fail_fast,
                    "Stop at the first fault, after shrinking it");
  command->add_flag("--verbose", options->verbose, verbose_help);
  command->add_flag("--coverage", options->coverage, "Also print the cases by tag");
  add_value(*command, "--out", options->out, "DIR",
            "For reports and failing cases (default tensorcheck-out)");
  add_gate_options(*command, options->gate);
  add_backend_options(*command, options->backend);
}

/// Debian 12's CLI11 has no `App::usage`.
struct WatchHelp : CLI::Formatter {
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return "tensorcheck watch [OPTIONS] -- COMMAND [ARGS]\n";
  }
};

/// `script` is what follows `--`. The parser never sees it, since it would split `[1,2]`.
void add_watch(CLI::App& app, int& status, std::vector<std::string> script) {
  const auto [command, options] = add_command<WatchOptions>(
      app, status, "watch", "Check the gradient accumulation of a PyTorch training script",
      watch_command);
  CLI::Option* steps = add_count(*command, "--steps", options->steps,
                                 "End the script after this many optimizer steps");
  CLI::Option* first = add_count(*command, "--first", options->first,
                                 "Check this many steps, report, and let the script run on")
                           ->excludes(steps);
  add_value(*command, "--against", options->against, "'COMMAND'",
            "Compare the first gradient with that of this shell command")
      ->excludes(steps)
      ->excludes(first);
  add_value(*command, "--out", options->out, "DIR", "For the reports (default tensorcheck-out)");
  add_repeatable(*command, "--convention", options->conventions, "NAME=VALUE",
                 "Declare a behaviour as intended, also as intended=MISTAKE; may be repeated");
  command->formatter(std::make_shared<WatchHelp>());
  options->command = std::move(script);
  command->allow_extras()->parse_complete_callback([parser = command, given = options] {
    if (given->command.empty() || !parser->remaining().empty())
      throw InputError("watch takes its options, then -- and a command: watch -- python train.py");
  });
}

void add_replay(CLI::App& app, int& status) {
  const auto [command, options] = add_command<ReplayOptions>(
      app, status, "replay", "Check backends on case files", replay_command);
  add_value(*command, "paths", options->paths, "FILE|DIR", "Case files, or folders of them")
      ->required();
  add_repeatable(*command, "--backend", options->backends, "B",
                 fmt::format("{}; may be repeated (default: {})", backend_help, default_help));
  command->add_flag("--strict", options->strict, "Known faults fail too");
  command->add_flag("--trace", options->trace, "Print the result of every step");
  add_backend_options(*command, options->backend);
}

void add_case_options(CLI::App& command, CaseOptions& options, const char* out_help) {
  add_value(command, "file", options.file, "FILE", "A case file")->required();
  add_value(command, "--backend", options.backend_name, "B", backend_help)->required();
  add_value(command, "--out", options.out, "FILE", out_help);
  add_backend_options(command, options.backend);
}

void add_reproduce(CLI::App& app, int& status) {
  struct Options {
    CaseOptions subject;
    bool as_issue = false;
    std::vector<std::string> witnesses;
  };
  const auto [command, options] = add_command<Options>(
      app, status, "reproduce", "Write a case as a stand-alone program, or as a bug report",
      [](const Options& given) {
        return given.as_issue ? issue_command(given.subject, given.witnesses)
                              : reproduce_command(given.subject);
      });
  add_case_options(*command, options->subject, "For the program or the report (default: stdout)");
  auto* issue = command->add_flag("--issue", options->as_issue,
                                  "A report for the library's maintainers. Nothing is sent");
  add_repeatable(*command, "--witness", options->witnesses, "B",
                 "A backend for a second opinion (default: numpy, libtorch and xtensor)")
      ->needs(issue);
}

void add_shrink(CLI::App& app, int& status) {
  const auto [command, options] =
      add_command<CaseOptions>(app, status, "shrink", "Minimise a failing case", shrink_command);
  add_case_options(*command, *options, "For the smallest case (default: stdout)");
}

void add_known_fault_commands(CLI::App& app, int& status) {
  using Options = std::pair<CaseOptions, KnownFaultOptions>;
  const auto [command, options] = add_command<Options>(
      app, status, "add-known", "Record a failing case, or a folder of them, as known faults",
      [](const Options& both) { return add_known_command(both.first, both.second); });
  options->first.out = "known-faults.json";
  add_case_options(*command, options->first, "The file to add to (default known-faults.json)");
  command->get_option("file")
      ->type_name("FILE|DIR")
      ->description("A case file, or a folder of them");
  add_value(*command, "--time", options->second.time, "SECONDS",
            "For a folder: how long fresh cases may check the entries (default 240)")
      ->check(number_from(0.001, 1e9, false));
  command->add_option("--id", options->second.id, "A short name for it");
  command->add_option("--summary", options->second.summary, "What is wrong, in a line");
  add_value(*command, "--link", options->second.link, "URL", "The upstream issue");

  const auto [record, entries] = add_command<CaseOptions>(
      app, status, "record-known", "Record what a backend gives for the cases of known faults",
      record_known_command);
  add_value(*record, "file", entries->file, "FILE", "A known-faults file")->required();
  add_value(*record, "--backend", entries->backend_name, "B", backend_help)->required();
  add_backend_options(*record, entries->backend);
}

void add_export(CLI::App& app, int& status) {
  const auto [command, options] = add_command<ExportOptions>(
      app, status, "export", "Write generated cases and what they must give, as JSON Lines",
      export_command);
  add_value(*command, "--backend", options->backend_name, "B",
            "Whose capabilities and conventions to follow (default reference)");
  add_repeatable(*command, "--suite", options->suites, "S", suite_help);
  add_count(*command, "--cases", options->cases, "Cases for each property (default 100)");
  add_value(*command, "--seed", options->seed, "N", "Default 0")->check(number_from(0, 0x1p64));
  add_value(*command, "--out", options->out, "FILE", "For the lines (default: stdout)");
  add_backend_options(*command, options->backend);
}

void add_merge(CLI::App& app, int& status) {
  struct Options {
    std::vector<std::string> folders;
    std::string out{default_out};
    std::string write_baseline;
    bool verbose = false;
  };
  const auto [command, options] = add_command<Options>(
      app, status, "merge", "Join the reports of a run's shards", [](const Options& given) {
        return merge_command(given.folders, given.out, given.write_baseline, given.verbose);
      });
  add_value(*command, "folders", options->folders, "DIR", "The output folder of each shard")
      ->required();
  add_value(*command, "--out", options->out, "DIR",
            "For the joined reports (default tensorcheck-out)");
  add_value(*command, "--write-baseline", options->write_baseline, "FILE",
            "Join the baselines too, of shards that were run with that option");
  command->add_flag("--verbose", options->verbose, verbose_help);
}

void add_explain(CLI::App& app, int& status) {
  // The arguments are taken unparsed, since the parser would split `[3,1]` into two values.
  auto* command =
      app.add_subcommand("explain",
                         "Work through a case FILE, or the broadcast of shapes such as 3,1 1,4")
          ->allow_extras();
  command->callback([command, &status] {
    if (command->remaining().empty())
      throw InputError("explain takes a case file, or two or more shapes such as 3,1 1,4");
    for (const std::string& word : command->remaining()) {
      if (word.starts_with("--"))
        throw InputError(word + " is no option of explain, which runs only the reference");
    }
    status = explain_command(command->remaining());
  });
}

void add_adapter_commands(CLI::App& app, int& status) {
  using Listing = std::pair<BackendOptions, bool>;
  const auto [list, listing] = add_command<Listing>(
      app, status, "list", "Show the backends, suites and properties",
      [](const Listing& given) { return list_command(given.first, given.second); });
  add_python_option(*list, listing->first);
  list->add_flag("--properties", listing->second,
                 "Only the names of the properties, one to a line");

  using Subject = std::pair<std::string, BackendOptions>;
  const auto [doctor, subject] = add_command<Subject>(
      app, status, "doctor", "Check an adapter, and say what to fix",
      [](const Subject& given) { return doctor_command(given.first, given.second); });
  add_value(*doctor, "--backend", subject->first, "B", backend_help)->required();
  add_backend_options(*doctor, subject->second);

  struct Project {
    std::string name;
    std::string language = "cpp";
    std::string out;
  };
  const auto [command, project] = add_command<Project>(
      app, status, "new-adapter", "Write a small project that adapts your library",
      [](const Project& given) {
        return new_adapter_command(given.name, given.language, given.out);
      });
  add_value(*command, "name", project->name, "NAME", "Your library's name")->required();
  command->add_option("--language", project->language, "That of your library (default cpp)")
      ->check(CLI::IsMember({"cpp", "python", "javascript"}));
  add_value(*command, "--out", project->out, "DIR", "The project's folder (default NAME)");
}

void check_command_name(const CLI::App& app, std::string_view given) {
  std::vector<std::string_view> names;
  for (const CLI::App* command : app.get_subcommands({})) names.emplace_back(command->get_name());
  if (!given.starts_with('-') && std::ranges::count(names, given) == 0)
    throw_unknown_name("command", given, names);
}

}  // namespace

int run_command_line(int argc, char** argv) {
  // Only `check_function` uses this, so it is in no help and no suggestion.
  if (argc == 2 && std::string_view(argv[1]) == "--judge-function") return judge_function_command();
  int status = conforms;
  CLI::App app(
      "Checks tensor broadcasting, views, gradients and gradient accumulation against a reference.",
      "tensorcheck");
  app.footer("Exit status: 0 conforms, 1 a fault, 2 bad usage or input, or nothing was checked.");
  app.set_version_flag("--version", TENSORCHECK_VERSION);
  app.require_subcommand(1);
  for (const auto add : {add_run, add_replay, add_reproduce, add_shrink, add_known_fault_commands,
                         add_export, add_merge, add_explain, add_adapter_commands})
    add(app, status);
  char** const end = argv + argc;
  const bool watches = argc > 1 && std::string_view(argv[1]) == "watch";
  char** const dashes = watches ? std::find(argv, end, std::string_view("--")) : end;
  add_watch(app, status, {dashes == end ? end : dashes + 1, end});
  if (argc == 1) {
    fmt::print(stderr, "{}", app.help());
    return bad_input;
  }
  check_command_name(app, argv[1]);
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  }
  if (std::fflush(stdout) != 0) throw InputError("cannot write to stdout");
  return status;
}

}  // namespace tensorcheck
