#include "adapters/cpp_source/frame.hpp"

#include <fmt/format.h>

#include "adapters/cpp_source/text.hpp"

namespace tensorcheck::cpp_source {
namespace {

/// A longer list of equal values is written as one.
constexpr std::size_t longest_uniform_list = 4;

constexpr std::string_view exact_element = R"(using Expected = long double;

bool matches(long double x, Expected y) {
  return std::isnan(y) ? std::isnan(x) : x == y && std::signbit(x) == std::signbit(y);
}
)";

constexpr std::string_view bounded_element =
    R"(// One value, or {low, high} where any value between them is right.
struct Expected {
  Expected(long double value) : low(value), high(value) {}
  Expected(long double low, long double high) : low(low), high(high) {}
  long double low, high;
};

bool matches(long double x, Expected y) {
  if (std::isnan(x)) return std::isnan(y.low) || (y.low == -INFINITY && y.high == INFINITY);
  if (y.low == 0 && y.high == 0 && std::signbit(y.low) == std::signbit(y.high))
    return x == 0 && std::signbit(x) == std::signbit(y.low);
  return y.low <= x && x <= y.high;
}
)";

constexpr std::string_view check_ending = R"(  for (std::size_t i = 0; i < values.size(); ++i) {{
    const Expected right = expected[i % expected.size()];
    if (matches(values[i], right)) continue;
    std::printf("%s: element %zu is %.19Lg, not {}\n", name, i, values[i], {});
    return false;
  }}
  return true;
}}
)";

constexpr std::string_view refusal = R"(  try {{
{}    std::puts("the last step was accepted, and should have been refused");
    return 1;
  }} catch (const std::exception& error) {{
    std::printf("the last step was refused, as it should be: %s\n", error.what());
  }}
)";

bool is_exact(const Check& check) {
  return std::ranges::equal(check.low.values, check.high.values, identical);
}

std::string expected_values(const Check& check) {
  const bool as_one = check.low.values.size() > longest_uniform_list && is_uniform(check.low) &&
                      is_uniform(check.high);
  std::vector<std::string> items;
  for (std::size_t i = 0; i < (as_one ? 1 : check.low.values.size()); ++i) {
    const std::string low = literal(check.low.dtype, check.low.values[i]);
    const std::string high = literal(check.high.dtype, check.high.values[i]);
    items.push_back(low == high ? low : fmt::format("{{{}, {}}}", low, high));
  }
  return braced(items);
}

std::string check_function(const Reproduction& reproduction, const Parts& parts) {
  const bool exact = std::ranges::all_of(reproduction.checks, is_exact);
  return fmt::format(
      "{}\n// `expected` is in row-major order. A single value stands for all.\n{}{}",
      exact ? exact_element : bounded_element, parts.check_opening,
      exact ? fmt::format(check_ending, "%.19Lg", "right")
            : fmt::format(check_ending, "%.19Lg to %.19Lg",
                          "\n                right.low, right.high"));
}

std::string main_function(const Reproduction& reproduction, const Parts& parts) {
  std::string text = "int main() {\n";
  for (const std::string& input : parts.inputs) text += wrapped(input, 2);
  text += '\n';
  for (const std::string& step : parts.steps) {
    const bool refused = reproduction.must_refuse && &step == &parts.steps.back();
    text += refused ? fmt::format(refusal, wrapped(step, 4)) : wrapped(step, 2);
  }
  text += "\n  bool ok = true;\n";
  for (const Check& check : reproduction.checks) {
    text +=
        wrapped(fmt::format("ok &= {}, {});", parts.check_call(parts.names.at(check.tensor), check),
                            expected_values(check)),
                2);
  }
  return text + "  return ok ? 0 : 1;\n}\n";
}

}  // namespace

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
  std::string text = fmt::format(
      "// {}\n// This exits with 0 if the library is right. Save it as repro.cpp, and run:\n"
      "//   {} && ./repro\n\n",
      reproduction.title, parts.build_line);
  for (const char* header : {"cmath", "cstdint", "cstdio", "vector"})
    text += fmt::format("#include <{}>\n", header);
  text += '\n';
  for (const std::string& header : parts.headers) text += fmt::format("#include <{}>\n", header);
  for (const std::string& helper : parts.helpers) text += '\n' + helper;
  for (const std::string& function : parts.functions) text += '\n' + function;
  return fmt::format("{}\n{}\n{}", text, check_function(reproduction, parts),
                     main_function(reproduction, parts));
}

}  // namespace tensorcheck::cpp_source
