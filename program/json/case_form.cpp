#include <fmt/format.h>

#include <tensorcheck/files.hpp>

#include "program/json/forms.hpp"

namespace tensorcheck {
namespace {

StatedTensor stated_from(const std::string& name, const Field& field) {
  StatedTensor stated{.name = name};
  if (!field.json().is_object()) {
    stated.values = field.nested_numbers().first;
    return stated;
  }
  field.allow_keys({"dtype", "shape", "values"});
  if (const auto dtype = field.find("dtype")) stated.dtype = dtype->dtype();
  if (const auto shape = field.find("shape")) stated.shape = shape->integers();
  stated.values = field["values"].nested_numbers().first;
  return stated;
}

void read_expect(const Field& field, CaseFile& file) {
  const auto* program = std::get_if<Program>(&file.content);
  if (field.json().is_string()) {
    if (field.text() != "refusal" || program == nullptr) {
      field.fail(R"(expected tensors by name, or "refusal" for a program)");
    }
    file.expects_refusal = true;
    return;
  }
  std::vector<std::string_view> known{"weights"};
  if (program != nullptr) known.assign(program->names.begin(), program->names.end());
  for (const auto& entry : field.entries()) {
    if (std::ranges::find(known, entry.first) == known.end()) {
      field.locate([&] { throw_unknown_name("tensor", entry.first, known); });
    }
    file.expect.push_back(stated_from(entry.first, entry.second));
  }
}

Json stated_json(const StatedTensor& stated) {
  // A value that float64 cannot hold came from an int64.
  const bool wide =
      !std::ranges::all_of(stated.values, [](Real x) { return holds(DType::float64, x); });
  const bool whole =
      std::ranges::all_of(stated.values, [](Real x) { return holds(DType::int64, x); });
  Json values =
      values_json(wide && whole ? DType::int64 : DType::float64, stated.values, Reader::person);
  if (!stated.dtype && !stated.shape) return values;
  Json json;
  if (stated.dtype) json["dtype"] = name_of(*stated.dtype);
  if (stated.shape) json["shape"] = *stated.shape;
  json["values"] = std::move(values);
  return json;
}

}  // namespace

CaseFile case_from(const Field& field) {
  // The format is checked first, so that a newer file is reported as newer and not for its unknown
  // keys.
  if (field.find("format")) field.check_format("case", case_format);
  field.allow_keys({"format", "note", "functions", "inputs", "steps", "training", "expect"});
  field.check_format("case", case_format);
  CaseFile file;
  if (const auto training = field.find("training")) {
    if (field.find("inputs") || field.find("steps") || field.find("functions")) {
      field.fail("a case has either 'training', or 'inputs' and 'steps'");
    }
    file.content = training_from(*training);
  } else {
    Program& program = file.content.emplace<Program>(program_from(field));
    program.is_format_1 = field["format"].integer() == 1;
  }
  field.read("note", file.note);
  if (const auto expect = field.find("expect")) read_expect(*expect, file);
  return file;
}

Json json_of(const CaseFile& file, Reader reader) {
  // A write under a gradient means something else in format 1, so such a case stays in it.
  const auto* program = std::get_if<Program>(&file.content);
  Json json{{"format", program != nullptr && program->is_format_1 ? 1 : case_format}};
  if (!file.note.empty()) json["note"] = file.note;
  if (const auto* training = std::get_if<Training>(&file.content)) {
    json["training"] = json_of(*training);
  } else {
    add_program(json, *program, reader);
  }
  if (file.expects_refusal) json["expect"] = "refusal";
  for (const StatedTensor& stated : file.expect) json["expect"][stated.name] = stated_json(stated);
  return json;
}

CaseFile parse_case(std::string_view text) {
  const Json json = parse_json(text);
  return case_from(Field(json));
}

CaseFile read_case(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  try {
    return parse_case(text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

std::string format_case(const CaseFile& file) { return pretty_json(json_of(file)); }

}  // namespace tensorcheck
