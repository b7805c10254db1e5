// Each stage of the pipeline alone, on the cases of one property: limit PROPERTY CASES.
// Prints microseconds of CPU time for a case, as JSON.

#include <fmt/format.h>

#include "adapters/libtorch/steps.hpp"
#include "adapters/protocol/binary.hpp"
#include "adapters/protocol/messages.hpp"
#include "bench/cpu_time.hpp"
#include "program/json/text.hpp"
#include "properties/judge/judge.hpp"
#include "properties/judge/tags.hpp"
#include "properties/suites/property.hpp"
#include "runner/backends.hpp"

namespace tensorcheck {
namespace {

/// As in a run, so that the caches are as warm.
constexpr Index batch_cases = 64;

class Stages {
 public:
  explicit Stages(const Property& property)
      : property_(&property), backend_(open_backend("libtorch", {})->declaration()) {
    libtorch::add_steps(library_);
  }

  void run_batch(Index first) {
    std::array<Trials, batch_cases> drawn;
    std::array<Observation, batch_cases> observed;
    time("generation and the reference",
         [&](Index i) { drawn[i] = draw_case(*property_, backend_, 1, first + i); });
    const auto trial = [&](Index i) -> const Trial& { return drawn[i]->front(); };
    time("libtorch", [&](Index i) { observed[i] = library_.run(trial(i).content); });
    time("encoding and decoding", [&](Index i) {
      protocol::program_from_binary(protocol::encode_run(trial(i).content, true));
      observed[i] =
          protocol::decode_observation(trial(i).content, protocol::to_binary(observed[i]));
    });
    time("judging and coverage", [&](Index i) {
      profile_of(trial(i));
      elements_ += judge(trial(i), observed[i], backend_).elements;
    });
    time("generation and the reference", [&](Index i) { drawn[i].reset(); });
    cases_ += batch_cases;
  }

  [[nodiscard]] Json figures() const {
    const auto cases = static_cast<double>(cases_);
    Json result{{"elements", static_cast<double>(elements_) / cases}};
    for (const auto& [stage, seconds] : seconds_) result["stages"][stage] = 1e6 * seconds / cases;
    return result;
  }

 private:
  template <class Work>
  void time(const std::string& stage, Work work) {
    seconds_[stage] += cpu_seconds_of([&] {
      for (Index i = 0; i < batch_cases; ++i) work(i);
    });
  }

  const Property* property_;
  Declaration backend_;
  Library<at::Tensor> library_{"libtorch", "", DTypeSet::all(),
                               [](const Input& input) { return libtorch::to_tensor(input); },
                               libtorch::to_array};
  std::map<std::string, double> seconds_;
  Index cases_ = 0;
  Index elements_ = 0;
};

}  // namespace
}  // namespace tensorcheck

int main(int argc, char** argv) try {
  using namespace tensorcheck;
  if (argc != 3) throw std::invalid_argument("usage: bench-limit PROPERTY CASES");
  Stages stages(*select_properties({argv[1]}).front());
  for (Index first = 0; first < std::stol(argv[2]); first += batch_cases) stages.run_batch(first);
  fmt::print("{}\n", compact_json(stages.figures()));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
