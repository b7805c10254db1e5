// tensorcheck list: the backends, found or why not, and the suites with their properties.

#include <fmt/format.h>

#include <future>

#include <tensorcheck/error.hpp>

#include "properties/judge/reference_backend.hpp"
#include "properties/suites/property.hpp"
#include "runner/commands/commands.hpp"

namespace tensorcheck {
namespace {

/// Starts the backend, since only that shows whether it works.
std::string state_of(const std::string& name, const BackendOptions& options, const Style& style) {
  try {
    const std::unique_ptr<Adapter> adapter = open_backend(name, options);
    const Declaration& backend = adapter->declaration();
    const Capabilities& can = backend.capabilities;
    return fmt::format("{}    {}, {} ops, {} dtypes, {} gradients", style.good("found"),
                       one_line(backend.version), (can.ops() - OpSet{Op::call}).size(),
                       can.dtypes().size(), can.has_autograd() ? "native" : "composed");
  } catch (const InputError& error) {
    return fmt::format("{}  {}", style.mild("missing"), one_line(error.what()));
  }
}

void list_backends(const BackendOptions& options, const Style& style) {
  // All at once, since a framework takes seconds to import.
  std::vector<std::pair<std::string_view, std::future<std::string>>> states;
  for (const std::string_view name : builtin_backends()) {
    states.emplace_back(
        name, std::async(std::launch::async, state_of, std::string(name), options, style));
  }
  fmt::print("{}\n", style.bold("Backends"));
  for (auto& [name, state] : states) fmt::print("  {:<15}{}\n", name, state.get());
  fmt::print(
      "  torch-compile:NAME, for any backend of Dynamo, or your own as MODULE:FUNCTION\n"
      "  python:MODULE  an Array API namespace\n"
      "  loop:FILE.py   a training loop\n"
      "  exec:COMMAND   your own adapter; `tensorcheck new-adapter NAME` starts one\n");
}

void list_properties(const Style& style) {
  std::size_t width = 0;
  for (const Property& property : all_properties()) width = std::max(width, property.name.size());
  std::string_view suite;
  for (const Property& property : all_properties()) {
    if (property.suite() != suite) {
      suite = property.suite();
      fmt::print("\n{}\n", style.bold(fmt::format("Suite {}", suite)));
    }
    fmt::print("  {:<{}}  {:>5} cases  {}\n", property.name, width,
               default_cases(property, ReferenceBackend().declaration().capabilities),
               property.description);
  }
}

}  // namespace

int list_command(const BackendOptions& options, bool only_properties) {
  if (only_properties) {
    for (const Property& property : all_properties()) fmt::print("{}\n", property.name);
    return conforms;
  }
  const Style style = Style::of(stdout);
  list_backends(options, style);
  list_properties(style);
  return conforms;
}

}  // namespace tensorcheck
