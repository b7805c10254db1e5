#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <charconv>
#include <csignal>

#include <tensorcheck/conformance.hpp>
#include <tensorcheck/error.hpp>
#include <tensorcheck/listing.hpp>

#include "adapters/protocol/frames.hpp"
#include "properties/bindings/suite_gate.hpp"
#include "properties/judge/expected_text.hpp"
#include "properties/search/investigate.hpp"

namespace tensorcheck {
namespace {

std::string describe(const Failure& failure, const Declaration& backend) {
  std::vector<std::string> lines = listing(failure.trial.content);
  for (std::string& line : lines) line.insert(0, "    ");
  if (failure.step) lines[blamed_line(failure)][2] = '>';
  std::string text = fmt::format("{}: {}{}\n{}\nRule {}: {}.\n", subject(failure.signature),
                                 summary(failure), failure.repeats ? "" : " (it did not repeat)",
                                 fmt::join(lines, "\n"), failure.rule.number, failure.rule.text);
  if (const TensorId id = failure.difference.tensor; id != no_tensor) {
    text += fmt::format("Expected: {}\nObserved: {}\n",
                        format_expected(failure.trial.expected.tensors[id]),
                        format_array(failure.observed.tensors[id].value_or(Array())));
  }
  if (!failure.comparison.before.empty())
    text +=
        fmt::format("It is {}. {}\n", name_of(failure.signature.change), failure.comparison.before);
  if (!failure.observed.message.empty())
    text += fmt::format("The library said: {}\n", failure.observed.message);
  return printable(fmt::format("{}As a file for `tensorcheck replay`:\n{}", text,
                               format_case(case_file_of(failure, backend))));
}

constexpr auto gate_variables = std::to_array<std::pair<const char*, std::string SuiteOptions::*>>({
    {"TENSORCHECK_AGAINST", &SuiteOptions::against},
    {"TENSORCHECK_BASELINE", &SuiteOptions::baseline},
    {"TENSORCHECK_WRITE_BASELINE", &SuiteOptions::write_baseline},
});

std::optional<std::uint64_t> number_in_environment(const char* name, std::uint64_t least,
                                                   std::uint64_t most) {
  const char* value = std::getenv(name);
  const std::string_view text = value == nullptr ? "" : value;
  if (text.empty()) return std::nullopt;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || number < least || number > most) {
    throw InputError(fmt::format("{} must be a whole number from {} to {}, not '{}'", name, least,
                                 most, printable(text)));
  }
  return number;
}

class SurvivingAborts : public Adapter {
 public:
  explicit SurvivingAborts(std::unique_ptr<Adapter> adapter) : adapter_(std::move(adapter)) {}

  [[nodiscard]] const Declaration& declaration() const override { return adapter_->declaration(); }

  Observation run(const Case& content) override {
    const int signal = must_abort(content) ? signal_in_child(content) : 0;
    if (signal == 0) return adapter_->run(content);
    return {.outcome = Outcome::crashed,
            .message = fmt::format("killed by signal {}", signal),
            .aborted = signal == SIGABRT};
  }

 private:
  [[nodiscard]] bool must_abort(const Case& content) const {
    const auto* program = std::get_if<Program>(&content);
    if (program == nullptr) return false;
    const auto refusal = evaluate(*program, declaration().conventions).refusal;
    return refusal && refusal->by == OnError::aborts;
  }

  /// The signal that ends the case, or 0.
  int signal_in_child(const Case& content) {
    const pid_t child = fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (child == 0) {
      // The abort is expected, so it should leave neither a message nor a core file.
      const rlimit no_core{};
      setrlimit(RLIMIT_CORE, &no_core);
      close(STDERR_FILENO);
      [&]() noexcept { adapter_->run(content); }();
      _exit(0);
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  }

  std::unique_ptr<Adapter> adapter_;
};

}  // namespace

SuiteOptions with_environment(SuiteOptions options) {
  if (const auto seed = number_in_environment("TENSORCHECK_SEED", 0, UINT64_MAX))
    options.seed = *seed;
  if (const auto cases = number_in_environment("TENSORCHECK_CASES", 1, INT64_MAX))
    options.cases = *cases;
  if (const auto worker = number_in_environment("TENSORCHECK_WORKER", 0, 1))
    options.worker = *worker == 1;
  SuiteOptions gate;
  for (const auto& [name, member] : gate_variables) {
    if (const char* value = std::getenv(name)) gate.*member = value;
  }
  for (const auto& each : gate_variables) {
    if (gate.compares()) options.*each.second = gate.*each.second;
  }
  return options;
}

std::vector<std::string> property_names() {
  std::vector<std::string> names;
  for (const Property& property : all_properties()) names.emplace_back(property.name);
  return names;
}

PropertyResult check_property(Adapter& adapter, const std::string& property,
                              const SuiteOptions& options) {
  const std::vector<const Property*> selected = select_properties({property});
  if (selected.front()->name != property)
    throw InputError(fmt::format("'{}' is a suite; name one property, as suite/name", property));
  if (options.divisor < 1)
    throw InputError(fmt::format("the divisor must be 1 or more, not {}", options.divisor));
  if (options.cases.value_or(1) < 1)
    throw InputError(fmt::format("the cases must be 1 or more, not {}", *options.cases));
  const Capabilities& can = adapter.declaration().capabilities;
  const Index count =
      options.cases ? cases_when_asked(*selected.front(), can, *options.cases)
                    : std::max<Index>(default_cases(*selected.front(), can) / options.divisor, 2);
  Examiner examiner(adapter);
  const SearchRange range{.property = selected.front(), .seed = options.seed, .count = count};
  const SuiteGate gate(examiner, range, options);
  const SearchResult searched = search(examiner, range);
  const Tally& tally = searched.tallies.at(property);
  PropertyResult result{tally.cases, tally.cases == 0 ? tally.unsupported : ""};
  result.unchecked = why_unchecked(tally);
  result.compared = gate.finish(searched);

  // A known fault is named and not shrunk, which would take most of a short run's time.
  SearchResult unknown;
  for (const auto& [key, bucket] : searched.buckets) {
    const std::string& id = key.signature.known;
    if (!key.signature.is_excused()) unknown.add(key, bucket);
    if (!id.empty() && std::ranges::count(result.known, id) == 0) result.known.push_back(id);
  }
  for (const Fault& fault : investigate(examiner, unknown))
    result.faults.push_back(describe(fault.failure, adapter.declaration()));
  return result;
}

CaseResult check_case(Adapter& adapter, const Case& content) {
  using enum CaseResult::Verdict;
  std::visit([](const auto& each) { validate(each); }, content);
  try {
    Verdict verdict;
    const std::optional<Failure> failure = Examiner(adapter).examine_case(content, &verdict);
    if (!failure && verdict.is_undecided())
      return {not_judged, "every element of its results is undecided"};
    if (!failure) return {};
    if (!failure->signature.known.empty())
      return {known_fault, "the known fault " + failure->signature.known};
    return {fault, describe(*failure, adapter.declaration())};
  } catch (const Unspecified& cause) {
    return {not_judged, fmt::format("the case is unspecified: {}", cause.what())};
  } catch (const Unsupported& cause) {
    return {not_judged, fmt::format("the backend does not support the case: {}", cause.what())};
  }
}

std::unique_ptr<Adapter> surviving_aborts(std::unique_ptr<Adapter> adapter) {
  if (protocol::is_worker()) return adapter;  // A worker may simply abort.
  const Conventions& conventions = adapter->declaration().conventions;
  if (conventions.bad_shape != OnError::aborts && conventions.bad_index != OnError::aborts)
    return adapter;
  return std::make_unique<SurvivingAborts>(std::move(adapter));
}

}  // namespace tensorcheck
