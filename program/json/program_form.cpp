#include <fmt/format.h>

#include <cmath>
#include <unordered_map>

#include <tensorcheck/limits.hpp>

#include "program/attributes.hpp"
#include "program/json/forms.hpp"

namespace tensorcheck {
namespace {

Hints hints_from(const Field& owner) {
  Hints hints;
  if (const auto field = owner.find("hints")) {
    for (const auto& [key, value] : field->entries()) {
      hints[key] = value.json().is_string() ? value.text() : compact_json(value.json());
    }
  }
  return hints;
}

/// The keys that a step of one of these ops may have.
std::vector<std::string_view> step_keys(OpSet ops) {
  std::vector<std::string_view> keys{"out", "op", "args", "lazy", "hints"};
  for (const Op op : ops.members()) {
    for (const Attribute attribute : schema_of(op).attributes) {
      const std::string_view key = form_of(attribute).key;
      if (std::ranges::count(keys, key) == 0) keys.push_back(key);
    }
  }
  return keys;
}

void read_attributes(const Field& field, Step& step) {
  field.allow_keys(step_keys({step.op}));
  for (const Attribute attribute : schema_of(step.op).attributes) {
    const AttributeForm form = form_of(attribute);
    if (form.required || field.find(form.key)) form.read(field[form.key], step);
  }
  field.read("lazy", step.lazy);
  step.hints = hints_from(field);
}

class ProgramReader {
 public:
  Program read(const Field& file) && {
    for (const auto& [name, field] : file["inputs"].entries()) read_input(name, field);
    const Field steps = file["steps"];
    if (std::ssize(steps.json()) > limits::steps) {
      steps.fail(
          fmt::format("{} steps are past the limit of {}", steps.json().size(), limits::steps));
    }
    for (const Field& field : steps.items()) read_step(field);
    validate(program_);
    return std::move(program_);
  }

 private:
  TensorId define(const std::string& name, const Field& field) {
    if (name.empty()) field.fail("a tensor needs a name");
    if (ids_.contains(name)) field.fail(fmt::format("'{}' is defined twice", name));
    return ids_[name] = program_.new_tensor(name);
  }

  void read_input(const std::string& name, const Field& field) {
    field.allow_keys({"dtype", "shape", "values", "requires_grad", "hints"});
    Input input{.id = define(name, field), .data = array_from(field), .hints = hints_from(field)};
    field.read("requires_grad", input.requires_grad);
    elements_ += std::ssize(input.data.values);
    if (elements_ > limits::case_elements || std::ssize(program_.inputs) == limits::inputs) {
      field.fail(fmt::format("the case is past the limit of {} inputs or {} elements",
                             limits::inputs, limits::case_elements));
    }
    program_.inputs.push_back(std::move(input));
  }

  Arg read_arg(const Field& field) {
    if (field.json().is_number_integer()) return Arg::integer(static_cast<Real>(field.integer()));
    if (field.json().is_number_float()) return Arg::floating(field.number());
    const std::string name = field.text();
    if (const auto found = ids_.find(name); found != ids_.end()) return Arg::of(found->second);
    if (const auto non_finite = number_in(field.json())) return Arg::floating(*non_finite);
    const std::vector<std::string_view> defined(program_.names.begin(), program_.names.end());
    return field.locate([&]() -> Arg { throw_unknown_name("tensor", name, defined); });
  }

  void read_step(const Field& field) {
    if (!field.find("op")) field.allow_keys(step_keys(every_op()));
    Step step{.op = field["op"].op()};
    read_attributes(field, step);
    for (const Field& arg : field["args"].items()) step.args.push_back(read_arg(arg));
    if (const auto out = field.find("out")) step.out = define(out->text(), *out);
    program_.steps.push_back(std::move(step));
  }

  Program program_;
  std::unordered_map<std::string, TensorId> ids_;
  Index elements_ = 0;
};

Json step_json(const Program& program, const Step& step) {
  Json json;
  if (step.out != no_tensor) json["out"] = program.name(step.out);
  json["op"] = name_of(step.op);
  for (const Arg& arg : step.args) {
    json["args"].push_back(arg.is_scalar()
                               ? value_json(arg.scalar_dtype(), arg.scalar, Reader::program)
                               : Json(program.name(arg.tensor)));
  }
  for (const Attribute attribute : schema_of(step.op).attributes) {
    const AttributeForm form = form_of(attribute);
    if (Json value = form.write(step); !value.is_null()) json[form.key] = std::move(value);
  }
  if (step.lazy) json["lazy"] = true;
  if (!step.hints.empty()) json["hints"] = step.hints;
  return json;
}

}  // namespace

Array array_from(const Field& field) {
  const Field values = field["values"];
  auto [numbers, nesting] = values.nested_numbers();
  Array array{field["dtype"].dtype(), field["shape"].integers(), std::move(numbers)};
  field["shape"].locate([&] { check_shape(array.shape); });
  for (Real& value : array.values) {
    if (is_float(array.dtype)) {
      value = round_to(array.dtype, value);
    } else if (holds(array.dtype, value)) {
      value += 0;  // An integer has no -0.
    } else {
      values.fail(fmt::format("{} is not a value of {}", format_value(DType::int64, value),
                              name_of(array.dtype)));
    }
  }
  const Index count = element_count(array.shape);
  if (nesting.empty()) array.values.assign(count, Real{array.values.front()});
  if (std::ssize(array.values) != count) {
    values.fail(fmt::format("shape {} takes {} values, and {} are given", format_list(array.shape),
                            count, array.values.size()));
  }
  if (nesting.size() > 1 && count > 0 && nesting != array.shape) {
    values.fail(fmt::format("the lists nest as {}, and the shape is {}", format_list(nesting),
                            format_list(array.shape)));
  }
  return array;
}

Program program_from(const Field& file) { return ProgramReader().read(file); }

Json value_json(DType dtype, Real value, Reader reader) {
  if (!std::isfinite(value)) return format_value(dtype, value);
  if (!is_float(dtype)) return static_cast<std::int64_t>(value);
  if (reader == Reader::program) return static_cast<double>(value);
  return Json::parse(format_value(dtype, value));
}

Json values_json(DType dtype, const std::vector<Real>& values, Reader reader) {
  const auto like_first = [&](Real value) { return identical(value, values.front()); };
  if (reader == Reader::person && values.size() > 4 && std::ranges::all_of(values, like_first)) {
    return value_json(dtype, values.front(), reader);
  }
  Json json = Json::array();
  for (const Real value : values) json.push_back(value_json(dtype, value, reader));
  return json;
}

Json json_of(const Array& array, Reader reader) {
  return {{"dtype", name_of(array.dtype)},
          {"shape", array.shape},
          {"values", values_json(array.dtype, array.values, reader)}};
}

Json json_of(const Program& program, Reader reader) {
  Json inputs = Json::object();
  for (const Input& input : program.inputs) {
    Json& json = inputs[program.name(input.id)] = json_of(input.data, reader);
    if (input.requires_grad) json["requires_grad"] = true;
    if (!input.hints.empty()) json["hints"] = input.hints;
  }
  Json steps = Json::array();
  for (const Step& step : program.steps) steps.push_back(step_json(program, step));
  Json json;
  json["inputs"] = std::move(inputs);
  json["steps"] = std::move(steps);
  return json;
}

}  // namespace tensorcheck
