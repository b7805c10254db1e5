// Generated cases with what they must give, as JSON Lines: docs/reference/commands.md.

#include <fmt/format.h>

#include <tensorcheck/files.hpp>

#include "adapters/protocol/interrupt.hpp"
#include "program/json/forms.hpp"
#include "properties/judge/expected_text.hpp"
#include "properties/judge/judge.hpp"
#include "properties/judge/weight_decay.hpp"
#include "properties/suites/property.hpp"
#include "runner/commands/commands.hpp"

namespace tensorcheck {
namespace {

Json expected_json(const Tensor& tensor) {
  Json values = Json::array();
  Json radii = Json::array();
  Json either_sign = Json::array();
  Json overflows = Json::array();
  for (const Ball& element : tensor) {
    Ball ball = in_doubles(element, tensor.dtype);
    if (ball.or_nan) {
      overflows.push_back(values.size());
      ball.radius = infinity;
    }
    if (ball.any_sign && is_float(tensor.dtype)) either_sign.push_back(values.size());
    values.push_back(value_json(tensor.dtype, ball.mid, Reader::program));
    radii.push_back(value_json(DType::float64, ball.radius, Reader::program));
  }
  Json json{{"dtype", name_of(tensor.dtype)},
            {"shape", tensor.shape},
            {"values", std::move(values)},
            {"radii", std::move(radii)},
            {"either_sign", std::move(either_sign)}};
  if (!overflows.empty()) json["overflows"] = std::move(overflows);
  return json;
}

std::string line_of(const Trial& trial, const Property& property, std::uint64_t seed, Index index) {
  Json expected = Json::object();
  for (const TensorId id : observed_tensors(trial))
    expected[tensor_name(trial.content, id)] = expected_json(trial.expected.tensors[id]);
  Json line{{"property", property.name},
            {"seed", seed},
            {"index", index},
            {"case", json_of(CaseFile{trial.content}, Reader::program)},
            {"must_refuse", trial.expected.must_refuse()},
            {"expected", std::move(expected)}};
  if (trial.expected.refusal && !trial.expected.must_refuse()) line["may_refuse"] = true;
  return compact_json(line) + '\n';
}

/// Calls `emit` with each line, and gives the number of cases.
Index export_property(const Property& property, const Declaration& backend,
                      const ExportOptions& options,
                      const std::function<void(const std::string&)>& emit) {
  Index count = 0;
  for (Index index = 0; index < options.cases; ++index) {
    try {
      for (const Trials trials = draw_case(property, backend, options.seed, index);
           const Trial& trial : *trials)
        emit(line_of(trial, property, options.seed, index));
      ++count;
    } catch (const Unsupported& cause) {
      if (count > 0) continue;
      fmt::print(stderr, "{} is unsupported: {}\n", property.name, cause.what());
      break;
    }
  }
  return count;
}

}  // namespace

int export_command(const ExportOptions& options) {
  std::vector<const Property*> properties = select_properties(options.suites);
  // One vector of the sweep may take tens of megabytes, so those must be asked for.
  std::erase_if(properties, [&](const Property* each) {
    return each->cells != nullptr && options.suites.empty();
  });
  const std::unique_ptr<Adapter> adapter = open_backend(options.backend_name, options.backend);
  const Declaration backend = with_decay_found(*adapter).value_or(adapter->declaration());
  std::optional<OutputFile> file;
  if (!options.out.empty()) file.emplace(options.out);
  if (file && file->has_draft()) catch_interrupts();  // Ctrl-C must remove the unfinished file.
  const auto emit = [&](const std::string& line) {
    if (interrupted()) throw Interrupted();
    if (file) {
      file->write(line);
    } else {
      fmt::print("{}", line);
    }
  };
  Index count = 0;
  try {
    for (const Property* property : properties)
      count += export_property(*property, backend, options, emit);
  } catch (const Interrupted&) {
    return interrupted_status();
  }
  if (count == 0) throw InputError("the backend supports none of those properties");
  if (file) file->finish();
  return 0;
}

}  // namespace tensorcheck
