// A worker that passes each case on to the xtensor worker, with the change that TENSORCHECK_PLANT
// names. Without that variable it lists the names.

#include <fmt/format.h>

#include <cstdlib>

#include <tensorcheck/serve.hpp>

#include "runner/backends.hpp"

namespace tensorcheck {
namespace {

struct Plant {
  std::string_view name;
  Op op;
  void (*change)(Step&);
};

void swap_last_two(Step& step) { std::swap(step.args.back(), step.args[step.args.size() - 2]); }

void forget_steps(Step& step) {
  for (Subscript& each : step.at) each.step.reset();
}

constexpr auto plants = std::to_array<Plant>({
    {"subtract-swapped", Op::subtract, swap_last_two},
    {"where-swapped", Op::where, swap_last_two},
    {"less-or-equal", Op::less, [](Step& step) { step.op = Op::less_equal; }},
    {"min-for-max", Op::max, [](Step& step) { step.op = Op::min; }},
    {"keepdims-ignored", Op::prod, [](Step& step) { step.keepdims = false; }},
    {"slice-step-ignored", Op::index, forget_steps},
    {"assign-for-add", Op::subtract_assign, [](Step& step) { step.op = Op::assign; }},
});

class Planted : public Adapter {
 public:
  explicit Planted(const Plant& plant) : plant_(plant) {
    declaration_.capabilities.mixed_dtypes = {};  // The op that is planted may not mix them.
    // Every crash becomes an abort here, and so would differ from the one on record.
    for (KnownFault& fault : declaration_.known_faults) fault.observed.clear();
  }

  [[nodiscard]] const Declaration& declaration() const override { return declaration_; }

  Observation run(const Case& content) override {
    auto program = std::get<Program>(content);
    for (Step& step : program.steps) {
      if (step.op == plant_.op) plant_.change(step);
    }
    Observation observed = xtensor_->run(program);
    if (observed.outcome > Outcome::unsupported) std::abort();
    return observed;
  }

 private:
  Plant plant_;
  std::unique_ptr<Adapter> xtensor_ = open_backend("xtensor", {});
  Declaration declaration_ = xtensor_->declaration();
};

}  // namespace
}  // namespace tensorcheck

int main(int argc, char** argv) {
  using namespace tensorcheck;
  const char* name = std::getenv("TENSORCHECK_PLANT");
  for (const Plant& plant : plants) {
    if (name == nullptr) fmt::print("{}\n", plant.name);
    if (name == nullptr || plant.name != name) continue;
    return serve([&] { return std::make_unique<Planted>(plant); }, argc, argv, {.forks = false});
  }
  return name == nullptr ? 0 : 2;
}
