#include <charconv>

#include <tensorcheck/declaration.hpp>
#include <tensorcheck/error.hpp>

#include "program/expression.hpp"

namespace tensorcheck {
namespace {

std::vector<int> version_numbers(std::string_view version) {
  std::vector<int> numbers;
  for (const char* at = version.begin(); at != version.end(); ++at) {
    int number = 0;
    const auto [end, error] = std::from_chars(at, version.end(), number);
    if (error != std::errc{}) break;
    numbers.push_back(number);
    at = end;
    if (at == version.end() || *at != '.') break;
  }
  while (!numbers.empty() && numbers.back() == 0) numbers.pop_back();
  return numbers;
}

/// A loop is its file, however the path to it is spelled.
bool is_same_backend(std::string_view a, std::string_view b) {
  constexpr std::string_view loop = "loop:";
  std::error_code missing;
  return a == b ||
         (a.starts_with(loop) && b.starts_with(loop) &&
          std::filesystem::equivalent(a.substr(loop.size()), b.substr(loop.size()), missing));
}

bool has_value_tag(const ExpressionNode& node) {
  if (node.word == Word::has) return value_tags.contains(static_cast<Tag>(node.args[0].number));
  return std::ranges::any_of(node.args, has_value_tag);
}

}  // namespace

void validate(const Restriction& restriction) {
  if (restriction.ops.empty() || !restriction.condition)
    throw InputError("a part of a domain needs an op and a condition");
  if (const ExpressionNode& root = restriction.condition.root();
      root.reads_values || has_value_tag(root)) {
    throw InputError("in \"" + restriction.condition.text() +
                     "\": a domain cannot depend on values; write a fact, such as rank(a)");
  }
}

void Capabilities::allow(OpSet ops, DTypeSet dtypes) {
  for (const Op op : ops.members()) dtypes_by_op[static_cast<std::size_t>(op)] |= dtypes;
}

DTypeSet Capabilities::dtypes() const {
  DTypeSet all;
  for (const DTypeSet each : dtypes_by_op) all |= each;
  for (const UserOp& op : kernels) all |= op.dtypes;
  return all;
}

OpSet Capabilities::lacking_ops() const {
  return OpSet::all() - ops() - ops_of(Family::call) - ops_of(Family::autograd) - OpSet{Op::into};
}

OpSet Capabilities::ops() const {
  OpSet result;
  for (std::size_t i = 0; i < dtypes_by_op.size(); ++i) {
    result.insert_if(!dtypes_by_op[i].empty(), static_cast<Op>(i));
  }
  return result;
}

const UserOp* Capabilities::kernel_for(const FunctionDef& function) const {
  const auto found = std::ranges::find_if(
      kernels, [&](const UserOp& op) { return op.definition->name == function.name; });
  return function.kernel && found != kernels.end() ? &*found : nullptr;
}

std::strong_ordering compare_versions(std::string_view a, std::string_view b) {
  return version_numbers(a) <=> version_numbers(b);
}

bool KnownFault::applies_to(std::string_view name, std::string_view version) const {
  return (backend.empty() || is_same_backend(backend, name)) &&
         (since.empty() || std::is_gteq(compare_versions(version, since))) &&
         (until.empty() || std::is_lteq(compare_versions(version, until)));
}

}  // namespace tensorcheck
