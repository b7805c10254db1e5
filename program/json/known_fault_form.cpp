#include <fmt/format.h>

#include <tensorcheck/files.hpp>

#include "program/functions.hpp"
#include "program/json/forms.hpp"

namespace tensorcheck {
namespace {

constexpr auto expression_keys = std::to_array<std::pair<const char*, Expression FaultMatch::*>>({
    {"when", &FaultMatch::when},
    {"gives", &FaultMatch::gives},
    {"within", &FaultMatch::within},
    {"among", &FaultMatch::among},
});

std::map<std::string, std::string> as_if_from(const Field& field) {
  std::map<std::string, std::string> settings;
  Conventions scratch;
  for (const auto& entry : field.entries()) {
    const std::string& value = settings[entry.first] = entry.second.spelling();
    field.locate([&] { set_convention(scratch, entry.first, value); });
  }
  return settings;
}

/// One of ours, a whole training case, or a user's op that the entry's case defines.
std::string blamed_op_from(const Field& field, const Case& example) {
  std::string name = field.text();
  const auto* program = std::get_if<Program>(&example);
  const auto is_it = [&](const FunctionRef& each) { return each->kernel && each->name == name; };
  if (name == training_op || name == any_op ||
      (program != nullptr && std::ranges::any_of(functions_of(*program), is_it)))
    return name;
  return std::string(name_of(field.op()));
}

FaultMatch match_from(const Field& field, const Case& example) {
  field.allow_keys({"ops", "kinds", "tags", "without", "when", "message", "gives", "within",
                    "among", "as_if", "mistakes", "strays"});
  FaultMatch match{.kinds = field["kinds"].choices<Mismatch>("kind")};
  for (const Field& op : field["ops"].items()) match.ops.push_back(blamed_op_from(op, example));
  if (match.ops.empty() || match.kinds.empty()) field.fail("a match needs an op and a kind");
  if (const auto tags = field.find("tags")) match.tags = tags->choices<Tag>("tag");
  if (const auto tags = field.find("without")) match.without = tags->choices<Tag>("tag");
  if (std::ranges::count(match.ops, any_op) > 0 && (match.tags & transform_tags).empty() &&
      !match.tags.contains(Tag::compiled))
    field["ops"].fail("'*' is for a fault of a transform or a compiler, so 'tags' must name that");
  field.read("message", match.message);
  field.read("strays", match.corrupts_memory);
  for (const auto& [key, member] : expression_keys) {
    if (const auto text = field.find(key)) match.*member = text->expression();
  }
  if (const auto as_if = field.find("as_if")) match.as_if = as_if_from(*as_if);
  if (const auto mistakes = field.find("mistakes"))
    std::ranges::transform(mistakes->items(), std::back_inserter(match.mistakes), &Field::text);
  return match;
}

Json match_json(const FaultMatch& match) {
  Json json{{"ops", match.ops}, {"kinds", match.kinds.member_names()}};
  if (!match.tags.empty()) json["tags"] = match.tags.member_names();
  if (!match.without.empty()) json["without"] = match.without.member_names();
  if (!match.message.empty()) json["message"] = match.message;
  for (const auto& [key, member] : expression_keys) {
    if (match.*member) json[key] = (match.*member).text();
  }
  if (!match.as_if.empty()) json["as_if"] = match.as_if;
  if (!match.mistakes.empty()) json["mistakes"] = match.mistakes;
  if (match.corrupts_memory) json["strays"] = true;
  return json;
}

/// Stands for a tensor, or names its values, that differ from run to run.
constexpr std::string_view varies = "varies";

RecordedFailure record_from(const Field& field) {
  field.allow_keys({"kind", "message", "tensors"});
  RecordedFailure record{.kind = field["kind"].choice<Mismatch>("kind")};
  field.read("message", record.message);
  const auto tensors = field.find("tensors");
  if (!tensors) return record;
  for (const auto& [name, tensor] : tensors->entries()) {
    RecordedTensor& own = record.tensors[name];
    if (tensor.json() == varies) continue;
    tensor.allow_keys({"dtype", "shape", "values", varies});
    own.array = array_from(tensor);
    if (const auto positions = tensor.find(varies)) own.varies = positions->integers();
    std::ranges::sort(own.varies);
  }
  return record;
}

std::vector<Field> one_or_several(const Field& field) {
  return field.json().is_array() ? field.items() : std::vector{field};
}

}  // namespace

KnownFault known_fault_from(const Field& field,
                            const std::optional<std::filesystem::path>& folder) {
  field.allow_keys({"id", "summary", "backend", "since", "until", "match", "case", "observed",
                    "link", "by_processor", "severity"});
  KnownFault fault{.id = field["id"].text()};
  field.read("summary", fault.summary);
  field.read("backend", fault.backend);
  field.read("since", fault.since);
  field.read("until", fault.until);
  field.read("link", fault.link);
  field.read("severity", fault.severity);
  field.read("by_processor", fault.by_processor);
  const Field example = field["case"];
  fault.example = example.json().is_string() && folder
                      ? example.locate([&] { return read_case(*folder / example.text()); })
                      : case_from(example);
  for (const Field& each : one_or_several(field["match"]))
    fault.matches.push_back(match_from(each, fault.example.content));
  if (const auto observed = field.find("observed"))
    std::ranges::transform(one_or_several(*observed), std::back_inserter(fault.observed),
                           record_from);
  return fault;
}

std::vector<KnownFault> read_known_faults(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  try {
    const Json json = parse_json(text);
    const Field file(json);
    file.check_format("known-faults", known_faults_format);
    file.allow_keys({"format", "note", "known_faults"});
    std::vector<KnownFault> faults;
    for (const Field& field : file["known_faults"].items()) {
      KnownFault fault = known_fault_from(field, path.parent_path());
      const auto same = [&](const KnownFault& other) {
        return other.id == fault.id && other.backend == fault.backend;
      };
      if (std::ranges::any_of(faults, same))
        field.fail(fmt::format("the id '{}' is taken", fault.id));
      faults.push_back(std::move(fault));
    }
    return faults;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

Json json_of(const RecordedFailure& record) {
  Json json{{"kind", name_of(record.kind)}};
  if (!record.message.empty()) json["message"] = record.message;
  for (const auto& [name, tensor] : record.tensors) {
    json["tensors"][name] = tensor.array ? json_of(*tensor.array, Reader::person) : Json(varies);
    if (tensor.array && !tensor.varies.empty()) json["tensors"][name][varies] = tensor.varies;
  }
  return json;
}

Json json_of(const KnownFault& fault) {
  Json json{{"id", fault.id}, {"summary", fault.summary}};
  if (fault.severity != Severity::unlabelled) json["severity"] = name_of(fault.severity);
  if (!fault.backend.empty()) json["backend"] = fault.backend;
  if (!fault.since.empty()) json["since"] = fault.since;
  if (!fault.until.empty()) json["until"] = fault.until;
  json["match"] = Json::array();
  for (const FaultMatch& match : fault.matches) json["match"].push_back(match_json(match));
  if (!fault.link.empty()) json["link"] = fault.link;
  if (fault.by_processor) json["by_processor"] = true;
  json["case"] = json_of(fault.example);
  for (const RecordedFailure& record : fault.observed) json["observed"].push_back(json_of(record));
  if (fault.observed.size() == 1) json["observed"] = json_of(fault.observed.front());
  return json;
}

}  // namespace tensorcheck
