#include <fmt/format.h>

#include <tensorcheck/files.hpp>
#include <tensorcheck/limits.hpp>

#include "program/json/forms.hpp"

namespace tensorcheck {
namespace {

constexpr Index most_programs_per_graph = 200;

DTypeSet dtypes_from(const Field& field) {
  DTypeSet dtypes;
  for (const Field& item : field.items()) dtypes.insert(item.dtype());
  return dtypes;
}

TrainingCapabilities training_capabilities_from(const Field& field) {
  field.allow_keys({"dtypes", "options", "precision"});
  TrainingCapabilities training{.dtypes = dtypes_from(field["dtypes"])};
  if (const auto options = field.find("options"))
    training.options = options->choices<Tag>("option");
  field.read("precision", training.precision);
  if (!float_dtypes.includes(training.dtypes) || !is_float(training.precision)) {
    field.fail("training takes float dtypes");
  }
  return training;
}

CompilerCapabilities compiler_capabilities_from(const Field& field) {
  field.allow_keys({"stages", "programs_per_graph", "seconds_per_graph", "seconds_per_program"});
  CompilerCapabilities compiler;
  for (const Field& stage : field["stages"].items()) compiler.stages.push_back(stage.text());
  field.read("programs_per_graph", compiler.programs_per_graph);
  field.read("seconds_per_graph", compiler.seconds_per_graph);
  field.read("seconds_per_program", compiler.seconds_per_program);
  if (compiler.stages.size() < 2)
    field["stages"].fail("it needs two at least: eager mode, and the compiler");
  if (compiler.programs_per_graph < 1 || compiler.programs_per_graph > most_programs_per_graph)
    field.fail(fmt::format("programs_per_graph must lie from 1 to {}", most_programs_per_graph));
  return compiler;
}

HintChoice hint_choice_from(const Field& field) {
  field.allow_keys({"key", "value", "ops"});
  HintChoice hint{.key = field["key"].text(), .value = field["value"].text()};
  if (const auto ops = field.find("ops")) hint.ops = ops->ops();
  return hint;
}

UserOp user_op_from(const std::string& name, const Field& field) {
  field.allow_keys({"params", "returns", "steps", "kernel", "dtypes", "shapes", "broadcasts",
                    "domains", "differentiable", "special_values"});
  FunctionDef definition = function_from(name, field);
  definition.kernel = true;
  UserOp op{std::make_shared<const FunctionDef>(std::move(definition)),
            dtypes_from(field["dtypes"])};
  field.read("shapes", op.shapes);
  field.read("broadcasts", op.broadcasts);
  field.read("differentiable", op.differentiable);
  field.read("special_values", op.special_values);
  if (const auto domains = field.find("domains")) {
    for (const Field& each : domains->items()) op.domains.push_back(each.choice<Domain>("domain"));
  }
  field.locate([&] { validate(op); });
  return op;
}

Json user_op_json(const UserOp& op) {
  Json json = json_of(*op.definition);
  json.update({{"dtypes", op.dtypes.member_names()},
               {"shapes", op.shapes},
               {"broadcasts", op.broadcasts},
               {"differentiable", op.differentiable},
               {"special_values", op.special_values}});
  for (const Domain domain : op.domains) json["domains"].push_back(name_of(domain));
  return json;
}

Restriction restriction_from(const Field& field) {
  field.allow_keys({"ops", "only_if", "source"});
  Restriction restriction{field["ops"].ops(), field["only_if"].expression()};
  field.read("source", restriction.source);
  field.locate([&] { validate(restriction); });
  return restriction;
}

Capabilities capabilities_from(const Field& field) {
  field.allow_keys({"ops", "mixed_dtypes", "mixed_dtypes_on_views", "host_scalars", "empty_tensors",
                    "lazy_steps", "min_rank", "max_rank", "hints", "training", "seconds_per_case",
                    "seconds_per_new_shape", "kernels", "domain", "into", "recorded_writes",
                    "writes_in_transforms", "compiler"});
  Capabilities result;
  for (const auto& entry : field["ops"].entries()) {
    const Op op = field["ops"].locate([&] { return op_named(entry.first); });
    result.allow({op}, dtypes_from(entry.second));
  }
  if (const auto mixed = field.find("mixed_dtypes")) result.mixed_dtypes = mixed->ops();
  if (const auto into = field.find("into")) result.into = into->ops();
  field.read("mixed_dtypes_on_views", result.mixed_dtypes_on_views);
  field.read("host_scalars", result.host_scalars);
  field.read("empty_tensors", result.empty_tensors);
  field.read("recorded_writes", result.recorded_writes);
  field.read("writes_in_transforms", result.writes_in_transforms);
  field.read("lazy_steps", result.lazy_steps);
  field.read("min_rank", result.min_rank);
  field.read("max_rank", result.max_rank);
  if (result.min_rank < 0 || result.min_rank > result.max_rank || result.max_rank > limits::rank) {
    field.fail(fmt::format("the ranks must lie in order from 0 to {}", limits::rank));
  }
  field.read("seconds_per_case", result.seconds_per_case);
  field.read("seconds_per_new_shape", result.seconds_per_new_shape);
  if (const auto hints = field.find("hints")) {
    std::ranges::transform(hints->items(), std::back_inserter(result.hints), hint_choice_from);
  }
  if (const auto kernels = field.find("kernels")) {
    for (const auto& [name, each] : kernels->entries())
      result.kernels.push_back(user_op_from(name, each));
  }
  if (const auto domain = field.find("domain"))
    std::ranges::transform(domain->items(), std::back_inserter(result.domain), restriction_from);
  if (const auto training = field.find("training"))
    result.training = training_capabilities_from(*training);
  if (const auto compiler = field.find("compiler")) {
    if (!result.has(Op::call)) compiler->fail("a compiler must list call among its ops");
    result.compiler = compiler_capabilities_from(*compiler);
  }
  return result;
}

void add_conventions(const Field& field, Conventions& conventions) {
  for (const auto& entry : field.entries()) {
    const Field& declared = entry.second;
    declared.allow_keys({"value", "source"});
    const std::string text = declared["value"].spelling();
    declared.locate([&] { set_convention(conventions, entry.first, text); });
    declared.read("source", conventions.sources[entry.first]);
  }
}

void require_source(const Field& declared) {
  std::string source;
  declared.read("source", source);
  if (source.empty() || source == source_to_fill_in)
    declared.fail(
        "its 'source' must say where the library's docs promise this; if they do not, it is a "
        "fault");
}

Json capabilities_json(const Capabilities& capabilities) {
  Json json{{"ops", Json::object()},
            {"mixed_dtypes", capabilities.mixed_dtypes.member_names()},
            {"mixed_dtypes_on_views", capabilities.mixed_dtypes_on_views},
            {"host_scalars", capabilities.host_scalars},
            {"empty_tensors", capabilities.empty_tensors},
            {"lazy_steps", capabilities.lazy_steps},
            {"min_rank", capabilities.min_rank},
            {"max_rank", capabilities.max_rank},
            {"seconds_per_case", capabilities.seconds_per_case},
            {"seconds_per_new_shape", capabilities.seconds_per_new_shape}};
  for (const Op op : capabilities.ops().members()) {
    json["ops"][std::string(name_of(op))] = capabilities.dtypes(op).member_names();
  }
  if (capabilities.recorded_writes) json["recorded_writes"] = true;
  if (capabilities.writes_in_transforms) json["writes_in_transforms"] = true;
  if (!capabilities.into.empty()) json["into"] = capabilities.into.member_names();
  for (const UserOp& op : capabilities.kernels)
    json["kernels"][op.definition->name] = user_op_json(op);
  for (const Restriction& each : capabilities.domain) {
    json["domain"].push_back({{"ops", each.ops.member_names()},
                              {"only_if", each.condition.text()},
                              {"source", each.source}});
  }
  for (const HintChoice& hint : capabilities.hints) {
    json["hints"].push_back(
        {{"key", hint.key}, {"value", hint.value}, {"ops", hint.ops.member_names()}});
  }
  if (const auto& training = capabilities.training; !training.dtypes.empty()) {
    json["training"] = {{"dtypes", training.dtypes.member_names()},
                        {"options", training.options.member_names()},
                        {"precision", name_of(training.precision)}};
  }
  if (const auto& compiler = capabilities.compiler; capabilities.compiles()) {
    json["compiler"] = {{"stages", compiler.stages},
                        {"programs_per_graph", compiler.programs_per_graph},
                        {"seconds_per_graph", compiler.seconds_per_graph},
                        {"seconds_per_program", compiler.seconds_per_program}};
  }
  return json;
}

}  // namespace

Declaration declaration_from(const Field& field) {
  field.allow_keys({"name", "version", "capabilities", "conventions", "known_faults"});
  Declaration declaration{.name = field["name"].text(),
                          .version = field["version"].text(),
                          .capabilities = capabilities_from(field["capabilities"])};
  if (const auto conventions = field.find("conventions"))
    add_conventions(*conventions, declaration.conventions);
  if (const auto faults = field.find("known_faults")) {
    for (const Field& fault : faults->items())
      declaration.known_faults.push_back(known_fault_from(fault, {}));
  }
  return declaration;
}

void read_declarations(const std::filesystem::path& path, Declaration& declaration) {
  const std::string text = read_file(path);
  try {
    const Json json = parse_json(text);
    const Field file(json);
    if (file.find("format")) file.check_format("declarations", 1);
    file.allow_keys({"format", "note", "conventions", "domain"});
    if (const auto conventions = file.find("conventions")) {
      add_conventions(*conventions, declaration.conventions);
      for (const auto& each : conventions->entries()) require_source(each.second);
    }
    const auto domain = file.find("domain");
    for (const Field& part : domain ? domain->items() : std::vector<Field>()) {
      declaration.capabilities.domain.push_back(restriction_from(part));
      require_source(part);
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

Json json_of(const Declaration& declaration) {
  Json json{{"name", declaration.name},
            {"version", declaration.version},
            {"capabilities", capabilities_json(declaration.capabilities)},
            {"conventions", Json::object()},
            {"known_faults", Json::array()}};
  for (const Departure& departure : departures(declaration.conventions)) {
    json["conventions"][departure.name] = {{"value", departure.value},
                                           {"source", departure.source}};
  }
  for (const KnownFault& fault : declaration.known_faults)
    json["known_faults"].push_back(json_of(fault));
  return json;
}

}  // namespace tensorcheck
