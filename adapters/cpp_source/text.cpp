#include "adapters/cpp_source/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>
#include <cmath>

#include "program/schema.hpp"

namespace tensorcheck::cpp_source {
namespace {

constexpr std::size_t longest_name = 32;
constexpr std::size_t line_width = 100;

/// Keywords, the lower-case macros of the C library, and the names that the programs use.
constexpr std::string_view reserved_words =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " contract_assert decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if import inline int long module mutable namespace new"
    " noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires return short signed sizeof static static_assert static_cast struct"
    " switch template this thread_local throw true try typedef typeid typename typeof union "
    "unsigned"
    " using virtual void volatile while xor xor_eq"
    " errno i386 linux math_errhandling stderr stdin stdout unix"
    " at c10 error evaluated main no_grad observed plain runs std strided torch xt ";

/// POSIX lets its headers define macros that start or end with these.
constexpr auto reserved_prefixes = name_list("sa_", "sched_", "si_", "sigev_", "st_");
constexpr std::string_view reserved_suffix = "_t";

bool is_reserved(const std::string& word) {
  const auto starts = [&](std::string_view prefix) { return word.starts_with(prefix); };
  return reserved_words.find(" " + word + " ") != std::string_view::npos ||
         std::ranges::any_of(reserved_prefixes, starts) || word.ends_with(reserved_suffix);
}

/// In lower case, since any name in capitals may be a macro.
std::string identifier(std::string_view name) {
  std::string word;
  for (char letter : name.substr(0, longest_name)) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9')) {
      word += letter;
    } else if (!word.empty() && word.back() != '_') {
      word += '_';
    }
  }
  if (word.ends_with('_')) word.pop_back();
  if (word.empty() || word.front() < 'a') return "t" + word;
  return is_reserved(word) ? "my_" + word : word;
}

/// Whether the source has the word as a function or a namespace.
bool is_called(const std::string& word, std::string_view source) {
  return mentions(source, word + "(") || mentions(source, word + "::");
}

std::vector<std::pair<Real, Index>> runs_in(const Array& array) {
  std::vector<std::pair<Real, Index>> runs;
  for (const Real value : array.values) {
    if (runs.empty() || !identical(runs.back().first, value)) runs.emplace_back(value, 0);
    ++runs.back().second;
  }
  return runs;
}

}  // namespace

bool mentions(std::string_view source, std::string_view text) {
  for (auto at = source.find(text); at != std::string_view::npos; at = source.find(text, at + 1)) {
    if (at == 0 || std::string_view(" \n({-!").find(source[at - 1]) != std::string_view::npos)
      return true;
  }
  return false;
}

std::vector<std::string> identifiers(const Program& program, std::string_view taken) {
  std::vector<std::string> result;
  for (TensorId id = 0; id < std::ssize(program.names); ++id) {
    const std::string stem = identifier(program.name(id));
    std::string word = stem;
    for (int n = 2; std::ranges::count(result, word) > 0 || is_called(word, taken); ++n)
      word = fmt::format("{}_{}", stem, n);
    result.push_back(word);
  }
  return result;
}

std::string literal(DType dtype, Real value) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  if (dtype == DType::boolean) return value == 0 ? "false" : "true";
  if (dtype == DType::int64 && value == info(dtype).lowest) return "INT64_MIN";
  // A half is converted through float, and its own shortest digits might not survive two roundings.
  std::string digits = format_value(is_half(dtype) ? DType::float32 : dtype, value);
  // In braces, an integer literal must convert exactly.
  if (is_float(dtype) && std::abs(value) >= 1e7 && digits.find_first_of(".e") == std::string::npos)
    digits += ".0";
  return digits;
}

std::string typed_literal(DType dtype, Real value) {
  const std::string digits = literal(dtype, value);
  const bool whole = digits.find_first_not_of("-0123456789") == std::string::npos;
  return is_float(dtype) && whole ? digits + ".0" : digits;
}

std::string braced(const std::vector<std::string>& items) {
  return fmt::format("{{{}}}", fmt::join(items, ", "));
}

std::string braced(const std::vector<Index>& numbers) {
  return braced_values(Array::from(DType::int64, Shape(), numbers));
}

std::string braced_values(const Array& array) {
  std::vector<std::string> items;
  items.reserve(array.values.size());
  for (const Real value : array.values) items.push_back(literal(array.dtype, value));
  return braced(items);
}

bool has_long_runs(const Array& array) {
  constexpr std::size_t few_values = 64;
  return array.values.size() > few_values && 4 * runs_in(array).size() < array.values.size();
}

std::string values_source(const Array& array, std::string_view type) {
  if (!has_long_runs(array)) return fmt::format("std::vector<{}>{}", type, braced_values(array));
  std::vector<std::string> items;
  for (const auto& [value, count] : runs_in(array))
    items.push_back(fmt::format("{{{}, {}}}", literal(array.dtype, value), count));
  if (items.size() > 1) return fmt::format("runs<{}>({})", type, braced(items));
  return fmt::format("std::vector<{0}>({1}, static_cast<{0}>({2}))", type, array.values.size(),
                     literal(array.dtype, array.values[0]));
}

bool is_uniform(const Array& array) {
  const auto as_first = [&](Real value) { return identical(value, array.values.front()); };
  return !array.values.empty() && std::ranges::all_of(array.values, as_first);
}

std::string filled(std::string_view expression, const Holes& holes) {
  const auto in_name = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  std::string text;
  while (!expression.empty()) {
    const auto length = std::ranges::find_if_not(expression, in_name) - expression.begin();
    std::string_view word = expression.substr(0, std::max<Index>(length, 1));
    const std::string_view call = expression.substr(0, expression.find(')') + 1);
    if (word == "step" && holes.contains(call)) word = call;
    expression.remove_prefix(word.size());
    const auto hole = holes.find(word);
    const bool is_free = !text.ends_with('.') && !text.ends_with("::") && !text.ends_with("->");
    const bool fills = hole != holes.end() && is_free;
    text += fills ? hole->second : word;
    if (fills && expression.starts_with("...")) expression.remove_prefix(3);  // A pack.
  }
  return text;
}

Holes operand_holes(const std::vector<std::string>& operands) {
  Holes holes{{"operands", fmt::format("{}", fmt::join(operands, ", "))}};
  for (std::size_t i = 0; i < std::min<std::size_t>(operands.size(), 5); ++i)
    holes[std::string(1, static_cast<char>('a' + i))] = operands[i];
  return holes;
}

Holes attribute_holes(const Step& step) {
  Holes holes;
  for (const Attribute& attribute : schema_of(step.op).attributes) {
    const AttributeValue value = attribute.get(step);
    std::string text, accessor;
    if (const auto* flag = std::get_if<bool>(&value)) {
      text = fmt::format("{}", *flag), accessor = "flag";
    } else if (attribute.type == Attribute::Type::choice) {
      text = fmt::format("\"{}\"", step.choice(attribute.key)), accessor = "choice";
    } else if (const auto* integer = std::get_if<Index>(&value)) {
      text = literal(DType::int64, *integer), accessor = "integer";
    } else if (const auto* number = std::get_if<double>(&value)) {
      text = typed_literal(DType::float64, *number), accessor = "number";
    } else if (const auto* list = std::get_if<List>(&value)) {
      text = braced(*list), accessor = "list";
    } else if (const auto* words = std::get_if<std::string>(&value)) {
      text = fmt::format("{:?}", *words), accessor = "text";
    }
    if (text.empty()) continue;
    if (accessor != "choice") holes[std::string(attribute.key)] = text;
    holes[fmt::format("step.{}(\"{}\")", accessor, attribute.key)] = text;
  }
  return holes;
}

std::string wrapped(std::string_view statement, std::size_t indent) {
  std::string text;
  for (std::size_t margin = indent; !statement.empty(); margin = indent + 4) {
    std::size_t comma = std::string_view::npos;
    if (margin + statement.size() > line_width) {
      comma = statement.rfind(", ", line_width - margin - 1);
      if (comma == std::string_view::npos) comma = statement.find(", ");
    }
    const std::size_t length = comma == std::string_view::npos ? statement.size() : comma + 1;
    text.append(margin, ' ').append(statement.substr(0, length)) += '\n';
    statement.remove_prefix(std::min(length + 1, statement.size()));
  }
  return text;
}

}  // namespace tensorcheck::cpp_source
