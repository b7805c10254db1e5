#include <fmt/format.h>
#include <fmt/ranges.h>

#include <unordered_map>

#include <tensorcheck/limits.hpp>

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
  std::vector<std::string_view> keys{"out", "op", "args", "lazy", "hints", "into"};
  for (const Op op : ops.members()) {
    const bool has_function = op == Op::call || family_of(op) == Family::transform;
    if (has_function && std::ranges::count(keys, "function") == 0) keys.emplace_back("function");
    for (const Attribute& attribute : schema_of(op).attributes) {
      if (std::ranges::count(keys, attribute.key) == 0) keys.push_back(attribute.key);
    }
  }
  return keys;
}

bool has_index_tensor(const Field& step) {
  const auto at = step.find("at");
  return at && at->json().is_array() && std::ranges::any_of(at->json(), &Json::is_object);
}

/// A key makes another op of a write, and an index tensor of `index`.
Op op_of_step(const Field& step) {
  const Op op = step["op"].op();
  if (const auto plain = schema_of(op).written_as) {
    step["op"].fail(fmt::format("a case has '{}' as '{}' with 'at'", name_of(op), name_of(*plain)));
  }
  if (op == Op::into) step["op"].fail("'into' is a key, which stands in the place of 'out'");
  const bool keyed =
      family_of(op) == Family::write ? step.find("at").has_value() : has_index_tensor(step);
  return keyed ? keyed_form(op).value_or(op) : op;
}

void read_attributes(const Field& field, Step& step) {
  field.allow_keys(step_keys({step.op}));
  for (const Attribute& each : schema_of(step.op).attributes) {
    const bool is_left_out = each.usual && !field.find(each.key);
    each.set(step, is_left_out ? *each.usual : attribute_from(field[each.key], each));
  }
  field.read("lazy", step.lazy);
  step.hints = hints_from(field);
}

std::vector<Field> items_up_to(const Field& list, Index limit, std::string_view what) {
  if (std::ssize(list.json()) > limit)
    list.fail(fmt::format("{} {} are past the limit of {}", list.json().size(), what, limit));
  return list.items();
}

/// A list of names, or one bare name.
std::vector<Field> name_fields(const Field& field) {
  return field.json().is_array() ? items_up_to(field, limits::arguments, "names")
                                 : std::vector{field};
}

/// Reads each function when it is first called, so that they may come in any order.
class Functions {
 public:
  Functions() = default;
  explicit Functions(const Field& table) {
    if (std::ssize(table.json()) > limits::functions) {
      table.fail(fmt::format("{} functions are past the limit of {}", table.json().size(),
                             limits::functions));
    }
    for (const auto& [name, field] : table.entries()) fields_.emplace(name, field);
  }

  FunctionRef called_at(const Field& name) { return named(name.text(), name); }

  std::vector<FunctionRef> all() {
    std::vector<FunctionRef> functions;
    functions.reserve(fields_.size());
    for (const auto& [name, field] : fields_) functions.push_back(named(name, field));
    return functions;
  }

 private:
  FunctionRef named(const std::string& name, const Field& place);

  std::map<std::string, Field> fields_;
  std::map<std::string, FunctionRef> read_;
  std::vector<std::string> open_;  ///< Those being read, each called by the one before.
};

/// Reads a program, or the body of a function.
class StepReader {
 public:
  explicit StepReader(Functions& functions) : functions_(&functions) {}

  Program read_program(const Field& file) && {
    for (const auto& [name, field] : file["inputs"].entries()) read_input(name, field);
    read_steps(file);
    return std::move(program_);
  }

  FunctionDef read_function(const std::string& name, const Field& field) && {
    if (name.empty()) field.fail("a function needs a name");
    FunctionDef function{.name = name};
    for (const Field& param : name_fields(field["params"]))
      function.params.push_back(define(param.text(), param));
    read_steps(field);
    if (const auto returns = field.find("returns")) {
      for (const Field& each : name_fields(*returns)) function.returns.push_back(tensor_at(each));
    }
    field.read("kernel", function.kernel);
    function.body = std::move(program_);
    return function;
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

  [[nodiscard]] TensorId tensor_at(const Field& field) const {
    const std::string name = field.text();
    if (const auto found = ids_.find(name); found != ids_.end()) return found->second;
    const std::vector<std::string_view> defined(program_.names.begin(), program_.names.end());
    return field.locate([&]() -> TensorId { throw_unknown_name("tensor", name, defined); });
  }

  [[nodiscard]] Arg read_arg(const Field& field) const {
    if (field.json().is_number_integer()) return Arg::integer(static_cast<Real>(field.integer()));
    if (field.json().is_number_float()) return Arg::floating(field.number());
    const auto non_finite = ids_.contains(field.text()) ? std::nullopt : number_in(field.json());
    return non_finite ? Arg::floating(*non_finite) : Arg::of(tensor_at(field));
  }

  void read_index_tensors(const Field& field, Step& step) const {
    if (const Index wanted = is_write(step) ? 2 : 1; std::ssize(step.args) != wanted)
      field["args"].fail(
          fmt::format("{} takes {}, not {}", op_name(step), wanted, step.args.size()));
    for (const Field& entry : field["at"].items()) {
      if (!entry.json().is_object()) continue;
      entry.allow_keys({"tensor"});
      step.args.push_back(Arg::of(tensor_at(entry["tensor"])));
    }
  }

  Step read_step(const Field& field) {
    if (!field.find("op")) field.allow_keys(step_keys(OpSet::all()));
    Step step{.op = op_of_step(field)};
    read_attributes(field, step);
    if (is_call(step) || is_transform(step))
      step.function = functions_->called_at(field["function"]);
    for (const Field& arg : items_up_to(field["args"], limits::arguments, "arguments"))
      step.args.push_back(read_arg(arg));
    if (has_key(step)) read_index_tensors(field, step);
    if (const auto into = field.find("into")) {
      if (field.find("out")) field.fail("a step takes 'out' or 'into', and not both");
      step.out = tensor_at(*into);
      return into_its_out(std::move(step));
    }
    std::vector<TensorId> outs;
    if (const auto out = field.find("out")) {
      for (const Field& each : name_fields(*out)) outs.push_back(define(each.text(), each));
    }
    step.set_outs(outs);
    return step;
  }

  void read_steps(const Field& owner) {
    for (const Field& field : items_up_to(owner["steps"], limits::steps, "steps"))
      program_.steps.push_back(read_step(field));
  }

  Functions* functions_;
  Program program_;
  std::unordered_map<std::string, TensorId> ids_;
  Index elements_ = 0;
};

FunctionRef Functions::named(const std::string& name, const Field& place) {
  if (const auto done = read_.find(name); done != read_.end()) return done->second;
  const auto field = fields_.find(name);
  if (field == fields_.end()) {
    std::vector<std::string_view> known;
    known.reserve(fields_.size());
    for (const auto& each : fields_) known.emplace_back(each.first);
    place.locate([&] { throw_unknown_name("function", name, known); });
  }
  if (const auto first = std::ranges::find(open_, name); first != open_.end()) {
    place.fail(fmt::format("a function cannot be recursive: {} calls {}",
                           fmt::join(first, open_.end(), " calls "), name));
  }
  open_.push_back(name);
  place.locate([&] { limits::check_call_depth(std::ssize(open_)); });
  field->second.allow_keys({"params", "returns", "steps", "kernel"});
  FunctionDef function = StepReader(*this).read_function(name, field->second);
  open_.pop_back();
  return read_[name] = std::make_shared<const FunctionDef>(std::move(function));
}

}  // namespace

Program program_from(const Field& file) {
  const auto table = file.find("functions");
  Functions functions = table ? Functions(*table) : Functions();
  Program program = StepReader(functions).read_program(file);
  validate(program, functions.all());
  return program;
}

FunctionDef function_from(const std::string& name, const Field& field) {
  Functions none;
  return StepReader(none).read_function(name, field);
}

}  // namespace tensorcheck
