// JUnit XML, which CI services read.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace tensorcheck::junit {

enum class Result : std::uint8_t { passed, failure, error, skipped };

struct Test {
  std::string name;
  Result result = Result::passed;
  std::string message;  ///< Why it did not pass, in a line.
  std::string details;  ///< The same at length.
  std::string output;
  double seconds = 0;
};

struct Suite {
  std::string name;
  std::vector<std::pair<std::string, std::string>> properties;
  std::vector<Test> tests;
  std::string output;
  double seconds = 0;
};

std::string to_xml(const std::vector<Suite>& suites, double seconds);

}  // namespace tensorcheck::junit
