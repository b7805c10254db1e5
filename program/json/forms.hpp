// The JSON form of each type. The readers throw an InputError with the place of a mistake.
#pragma once

#include <tensorcheck/declaration.hpp>

#include "program/functions.hpp"
#include "program/json/field.hpp"

namespace tensorcheck {

Array array_from(const Field& field);
AttributeValue attribute_from(const Field& field, const Attribute& attribute);
Program program_from(const Field& file);  ///< From its keys `functions`, `inputs` and `steps`.
/// One that calls no other. Its keys are the caller's to check.
FunctionDef function_from(const std::string& name, const Field& field);
Training training_from(const Field& field);
CaseFile case_from(const Field& field);
Declaration declaration_from(const Field& field);

/// Stands for the `source` in a line to paste, until the user names the promise.
inline constexpr std::string_view source_to_fill_in = "WHERE YOUR DOCS PROMISE IT";

/// Adds the conventions and the domain of a user's file.
void read_declarations(const std::filesystem::path& path, Declaration& declaration);

/// A `case` that is a file name is looked for in `folder`; without one it must be inline.
KnownFault known_fault_from(const Field& field, const std::optional<std::filesystem::path>& folder);

/// People get the shortest decimals that round to each value, and one bare value for a constant
/// tensor. Programs get every value in full, so that they need not round.
enum class Reader : std::uint8_t { person, program };

Json value_json(DType dtype, Real value, Reader reader);
Json values_json(DType dtype, const std::vector<Real>& values, Reader reader);
Json json_of(const Array& array, Reader reader);
Json json_of(const AttributeValue& value, const Attribute& attribute);
void add_program(Json& file, const Program& program, Reader reader);
Json json_of(const FunctionDef& function);
Json json_of(const Training& training);
Json json_of(const CaseFile& file, Reader reader = Reader::person);
Json json_of(const RecordedFailure& record);
Json json_of(const KnownFault& fault);
Json json_of(const Declaration& declaration);

}  // namespace tensorcheck
