#include "adapters/cpp_source/frame.hpp"

#include <fmt/format.h>

#include <tensorcheck/shape.hpp>

#include "adapters/cpp_source/text.hpp"

namespace tensorcheck::cpp_source {
namespace {

constexpr std::string_view refusal = R"(  try {{
{}    std::puts("the last step was accepted, and should have been refused");
    return 1;
  }} catch (const std::exception& error) {{
    std::printf("the last step was refused, as it should be: %s\n", error.what());
  }}
)";

/// `values_source` calls it.
constexpr std::string_view runs = R"(template <class T>
std::vector<T> runs(std::initializer_list<std::pair<T, std::size_t>> values_and_counts) {
  std::vector<T> all;
  for (const auto& [value, count] : values_and_counts) all.insert(all.end(), count, value);
  return all;
}
)";

/// What the element must be, in words and as a condition on `observed`. Empty if anything will do.
std::pair<std::string, std::string> wanted(const Check& check, Index position) {
  const Real least = check.low.values.at(position), most = check.high.values.at(position);
  const std::string low = literal(check.low.dtype, least), high = literal(check.high.dtype, most);
  if (std::isnan(least)) return {"nan", "std::isnan(observed)"};
  if (least == -infinity && most == infinity) return {};
  if (!identical(least, most)) {
    return {fmt::format("from {} to {}", low, high),
            fmt::format("observed >= {} && observed <= {}", low, high)};
  }
  if (least != 0 || !is_float(check.dtype)) return {low, "observed == " + low};
  return {low,
          fmt::format("observed == 0 && {}std::signbit(observed)", std::signbit(least) ? "" : "!")};
}

std::string check_of_form(const Check& check, const Parts& parts) {
  const std::string& name = parts.names.at(check.tensor);
  return fmt::format("  if (!({}))\n    return std::puts(\"{} should be {}{}\"), 1;\n",
                     parts.reading(name, check, 0).is_right_form, name, name_of(check.dtype),
                     format_list(check.low.shape));
}

std::string check_of_element(const Check& check, Index position, const Parts& parts) {
  const std::string& name = parts.names.at(check.tensor);
  const Shape& shape = check.low.shape;
  const auto [words, condition] = wanted(check, position);
  if (condition.empty()) return "";
  return fmt::format(
      "  if (const long double observed = {}; !({}))\n"
      "    return std::printf(\"{}{} is %.19Lg, not {}\\n\", observed), 1;\n",
      parts.reading(name, check, position).element, condition, name,
      shape.empty() ? "" : format_list(unravel(position, shape)), words);
}

/// Checks the element that is shown, or else its tensor's dtype and shape. With no tensor to show,
/// the case passes. Then each is checked, at up to so many positions.
std::string check_statements(const Reproduction& reproduction, const Parts& parts) {
  constexpr Index most_positions = 16;
  const bool checks_all = reproduction.shown == no_tensor && !reproduction.must_refuse;
  std::string text;
  for (const Check& check : reproduction.checks) {
    if (!checks_all && check.tensor != reproduction.shown) continue;
    const std::string element =
        reproduction.position >= 0 ? check_of_element(check, reproduction.position, parts) : "";
    text += element.empty() ? check_of_form(check, parts) : element;
    const Index size = checks_all ? std::ssize(check.low.values) : 0;
    for (Index at = 0; at < size; at += 1 + ((size - 1) / most_positions))
      text += check_of_element(check, at, parts);
  }
  return text;
}

std::string main_function(const Reproduction& reproduction, const Parts& parts) {
  std::string text = "int main() {\n";
  for (const std::string& input : parts.inputs) text += wrapped(input, 2);
  for (const std::string& step : parts.steps) {
    const bool refused = reproduction.must_refuse && &step == &parts.steps.back();
    text += refused ? fmt::format(refusal, wrapped(step, 4)) : wrapped(step, 2);
  }
  return text + check_statements(reproduction, parts) + "  return 0;\n}\n";
}

}  // namespace

bool Parts::uses(std::string_view text) const {
  const auto has_it = [&](const std::string& source) {
    return source.find(text) != std::string::npos;
  };
  return std::ranges::any_of(std::array{&helpers, &functions, &inputs, &steps},
                             [&](const auto* part) { return std::ranges::any_of(*part, has_it); });
}

const Program& program_of(const Reproduction& reproduction) {
  const auto* program = std::get_if<Program>(&reproduction.content);
  if (program == nullptr) throw Unsupported("it writes reproducers for programs only");
  return *program;
}

void add_called_helpers(Parts& parts, std::string_view header) {
  for (std::size_t end = 0; (end = header.find("\n\n")) != std::string_view::npos;
       header.remove_prefix(end + 2)) {
    const std::string_view paragraph = header.substr(0, end + 1);
    const std::size_t definition = paragraph.find("inline ");
    if (definition == std::string_view::npos) continue;
    const std::size_t bracket = paragraph.find('(', definition);
    const std::size_t start = paragraph.rfind(' ', bracket) + 1;
    const auto calls_it = [&](const std::string& statement) {
      return mentions(statement, paragraph.substr(start, bracket + 1 - start));
    };
    if (std::ranges::any_of(parts.inputs, calls_it) || std::ranges::any_of(parts.steps, calls_it) ||
        std::ranges::any_of(parts.functions, calls_it))
      parts.helpers.emplace_back(paragraph);
  }
}

std::string assemble(const Reproduction& reproduction, const Parts& parts) {
  std::string body(parts.uses("runs<") ? runs : "");
  for (const std::string& helper : parts.helpers) body += helper;
  for (const std::string& function : parts.functions) body += function;
  body += '\n' + main_function(reproduction, parts);

  std::string text =
      fmt::format("// {}\n//   {} && ./repro\n", reproduction.title, parts.build_line);
  const auto include = [&](std::string_view header, std::initializer_list<std::string_view> names) {
    if (std::ranges::any_of(names, [&](auto name) { return body.find(name) != std::string::npos; }))
      text += fmt::format("#include <{}>\n", header);
  };
  include("algorithm", {"std::ranges::"});
  include("cmath", {"NAN", "INFINITY", "std::isnan", "std::signbit"});
  include("cstdint", {"int64_t", "INT64_MIN"});
  include("cstdio", {"std::puts", "std::printf"});
  include("vector", {"std::vector"});
  for (const std::string& header : parts.headers) text += fmt::format("#include <{}>\n", header);
  return text + body;
}

}  // namespace tensorcheck::cpp_source
