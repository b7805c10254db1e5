#include "program/json/forms.hpp"

namespace tensorcheck {
namespace {

Json names_json(const Program& program, const std::vector<TensorId>& ids) {
  Json json = Json::array();
  for (const TensorId id : ids) json.push_back(program.name(id));
  return json;
}

void name_index_tensors(const Program& program, const Step& step, Json& at) {
  auto next = index_tensors(step).begin();
  for (Json& entry : at) {
    if (entry.is_object()) entry["tensor"] = program.name((next++)->tensor);
  }
}

Json step_json(const Program& program, const Step& step, const char* result_key = "out") {
  if (is_into(step)) return step_json(program, without_into(step), "into");
  Json json;
  if (step.out != no_tensor) json[result_key] = program.name(step.out);
  if (!step.more_outs.empty()) json["out"] = names_json(program, step.outs());
  json["op"] = name_of(schema_of(step.op).written_as.value_or(step.op));
  for (const Arg& arg : std::span(step.args).first(step.args.size() - index_tensors(step).size())) {
    json["args"].push_back(arg.is_scalar()
                               ? value_json(arg.scalar_dtype(), arg.scalar, Reader::program)
                               : Json(program.name(arg.tensor)));
  }
  if (step.function) json["function"] = step.function->name;
  for (const Attribute& attribute : schema_of(step.op).attributes) {
    const AttributeValue value = attribute.get(step);
    if (!attribute.is_implied(value)) json[attribute.key] = json_of(value, attribute);
  }
  if (has_key(step)) name_index_tensors(program, step, json["at"]);
  if (step.lazy) json["lazy"] = true;
  if (!step.hints.empty()) json["hints"] = step.hints;
  return json;
}

Json steps_json(const Program& program) {
  Json json = Json::array();
  for (const Step& step : program.steps) json.push_back(step_json(program, step));
  return json;
}

}  // namespace

Json json_of(const FunctionDef& function) {
  Json json;
  if (function.kernel) json["kernel"] = true;
  json["params"] = names_json(function.body, function.params);
  json["returns"] = names_json(function.body, function.returns);
  json["steps"] = steps_json(function.body);
  return json;
}

void add_program(Json& file, const Program& program, Reader reader) {
  for (const FunctionRef& function : functions_of(program))
    file["functions"][function->name] = json_of(*function);
  Json::object_t inputs;
  for (const Input& input : program.inputs) {
    // The names differ, and to look each one up would take quadratic time.
    Json& json = inputs.emplace_back(program.name(input.id), json_of(input.data, reader)).second;
    if (input.requires_grad) json["requires_grad"] = true;
    if (!input.hints.empty()) json["hints"] = input.hints;
  }
  file["inputs"] = std::move(inputs);
  file["steps"] = steps_json(program);
}

}  // namespace tensorcheck
