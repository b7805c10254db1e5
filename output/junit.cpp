#include "output/junit.hpp"

#include <fmt/format.h>

#include <tensorcheck/names.hpp>

#include "output/markup.hpp"

namespace tensorcheck::junit {
namespace {

constexpr auto result_tags = name_list("", "failure", "error", "skipped");

std::string time_of(double seconds) { return fmt::format("{:.3f}", seconds); }

Markup test_element(const Test& test, const std::string& suite) {
  Markup content;
  if (test.result != Result::passed) {
    content = element(result_tags.at(static_cast<std::size_t>(test.result)), test.details,
                      {{"message", test.message}});
  }
  if (!test.output.empty()) content += element("system-out", test.output);
  return element("testcase", content,
                 {{"classname", suite}, {"name", test.name}, {"time", time_of(test.seconds)}});
}

Markup suite_element(const Suite& suite) {
  Markup properties;
  for (const auto& [name, value] : suite.properties)
    properties += element("property", {}, {{"name", name}, {"value", value}}) + "\n";
  Markup content = "\n";
  if (!properties.empty()) content += element("properties", "\n" + properties) + "\n";
  for (const Test& test : suite.tests) content += test_element(test, suite.name) + "\n";
  const auto count = [&](Result result) {
    return std::to_string(std::ranges::count(suite.tests, result, &Test::result));
  };
  return element("testsuite", content + element("system-out", suite.output) + "\n",
                 {{"name", suite.name},
                  {"tests", std::to_string(suite.tests.size())},
                  {"failures", count(Result::failure)},
                  {"errors", count(Result::error)},
                  {"skipped", count(Result::skipped)},
                  {"time", time_of(suite.seconds)}});
}

}  // namespace

std::string to_xml(const std::vector<Suite>& suites, double seconds) {
  Markup content = "\n";
  for (const Suite& suite : suites) content += suite_element(suite) + "\n";
  const Markup root =
      element("testsuites", content, {{"name", "tensorcheck"}, {"time", time_of(seconds)}});
  return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n" + root.source() + "\n";
}

}  // namespace tensorcheck::junit
