#include "program/user_op.hpp"

#include <fmt/format.h>

#include <charconv>
#include <sstream>

#include <tensorcheck/error.hpp>

#include "program/functions.hpp"

namespace tensorcheck {
namespace {

ShapePattern pattern_from(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  ShapePattern pattern;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (word == "..." && !pattern.leading && pattern.axes.empty()) {
      pattern.leading = true;
    } else if (std::ranges::all_of(word, is_plain)) {
      pattern.axes.push_back(word);
    } else {
      throw InputError(
          fmt::format("in its shapes, '{}' is not a name, a number or a first '...'", word));
    }
  }
  return pattern;
}

void check_terms(const UserOp& op) {
  const FunctionDef& definition = *op.definition;
  validate(Program(), std::array{op.definition});
  if (definition.returns.size() != 1) throw InputError("it must return one tensor");
  for (const Step& step : definition.body.steps) {
    if (step.function || is_autograd(step))
      throw InputError(fmt::format("its formula cannot use {}", name_of(step.op)));
  }
  if (op.dtypes.empty()) throw InputError("it has no dtypes");
  if (op.domains.size() > definition.params.size())
    throw InputError("it has more domains than operands");
  for (const auto& fixed : fixed_extents(patterns_of(op))) check_shape({fixed.second});
}

}  // namespace

std::vector<ShapePattern> patterns_of(const UserOp& op) {
  const std::size_t operands = op.definition->params.size();
  if (op.shapes.empty()) return std::vector(operands, ShapePattern{.leading = true});
  std::vector<ShapePattern> patterns;
  std::istringstream parts(op.shapes + ",");
  for (std::string part; std::getline(parts, part, ',');) patterns.push_back(pattern_from(part));
  if (patterns.size() != operands) {
    throw InputError(fmt::format("its formula takes {} operands, and its shapes '{}' are for {}",
                                 operands, op.shapes, patterns.size()));
  }
  return patterns;
}

std::map<std::string, Index> fixed_extents(const std::vector<ShapePattern>& patterns) {
  std::map<std::string, Index> extents;
  for (const ShapePattern& pattern : patterns) {
    for (const std::string_view word : pattern.axes) {
      Index extent = std::numeric_limits<Index>::max();  // It stays so if the number is too long.
      if (std::from_chars(word.begin(), word.end(), extent).ptr == word.end())
        extents.emplace(word, extent);
    }
  }
  return extents;
}

bool takes_shapes(const UserOp& op, const std::vector<Shape>& shapes) {
  const std::vector<ShapePattern> patterns = patterns_of(op);
  if (shapes.size() != patterns.size()) return false;
  std::map<std::string, Index> extents = fixed_extents(patterns);
  std::optional<Shape> shared_leading;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const Index spare = std::ssize(shapes[i]) - std::ssize(patterns[i].axes);
    if (spare < 0 || (spare > 0 && !patterns[i].leading)) return false;
    for (auto extent = shapes[i].begin() + spare; const std::string& name : patterns[i].axes) {
      if (extents.emplace(name, *extent).first->second != *extent) return false;
      ++extent;
    }
    if (op.broadcasts || !patterns[i].leading) continue;
    const Shape leading(shapes[i].begin(), shapes[i].begin() + spare);
    if (shared_leading.value_or(leading) != leading) return false;
    shared_leading = leading;
  }
  return true;
}

void validate(const UserOp& op) {
  if (!op.definition || !op.definition->kernel)
    throw InputError("a user's op needs a definition, as from define_op");
  try {
    check_terms(op);
  } catch (const InputError& error) {
    throw InputError(fmt::format("the op '{}': {}", op.definition->name, error.what()));
  }
}

}  // namespace tensorcheck
