// The suites as GoogleTest tests. It is all in this header, so that it uses your own GoogleTest.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <iostream>

#include <tensorcheck/conformance.hpp>
#include <tensorcheck/worker.hpp>

namespace tensorcheck {

using MakeAdapter = std::function<std::unique_ptr<Adapter>()>;

class PropertyTest : public testing::Test {
 public:
  PropertyTest(std::string property, MakeAdapter open, SuiteOptions options)
      : property_(std::move(property)), open_(std::move(open)), options_(std::move(options)) {}

 private:
  void TestBody() override {
    const SuiteOptions options = with_environment(options_);
    const std::unique_ptr<Adapter> adapter =
        options.worker || options.compares() ? in_worker(open_) : open_();
    const PropertyResult result = check_property(*adapter, property_, options);
    if (result.cases == 0) GTEST_SKIP() << property_ << " is unsupported: " << result.unsupported;
    RecordProperty("cases", std::to_string(result.cases));
    RecordProperty("seed", std::to_string(options.seed));
    for (const std::string& id : result.known) std::cout << "known fault: " << id << '\n';
    for (const std::string& line : result.compared) std::cout << line << '\n';
    for (const std::string& fault : result.faults)
      ADD_FAILURE() << fault << "Found with TENSORCHECK_SEED=" << options.seed;
    if (!result.unchecked.empty())
      GTEST_SKIP() << property_ << " is unchecked: " << result.unchecked;
  }

  std::string property_;
  MakeAdapter open_;
  SuiteOptions options_;
};

/// Registers the test `backend_name.suite/name` for each property. Each test calls `open` once,
/// or in a worker once more after each crash.
/// In `--gtest_filter` a hyphen negates, so the names have underscores in place of hyphens.
inline void register_suites(std::string backend_name, const MakeAdapter& open,
                            const SuiteOptions& options = {}) {
  std::ranges::replace(backend_name, '-', '_');
  for (const std::string& property : property_names()) {
    std::string name = property;
    std::ranges::replace(name, '-', '_');
    testing::RegisterTest(
        backend_name.c_str(), name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
        [=]() -> PropertyTest* { return new PropertyTest(property, open, options); });
  }
}

}  // namespace tensorcheck

/// At namespace scope: `TENSORCHECK_SUITES(mylib, make_adapter)`, and optionally the fields of
/// SuiteOptions, as in `TENSORCHECK_SUITES(mylib, make_adapter, .seed = 7, .divisor = 10)`.
#define TENSORCHECK_SUITES(name, make, ...)                                                 \
  [[maybe_unused]] static const bool tensorcheck_suites_of_##name =                         \
      (::tensorcheck::register_suites(                                                      \
           #name, [] { return ::tensorcheck::surviving_aborts((make)()); }, {__VA_ARGS__}), \
       true)
