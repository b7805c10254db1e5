// A training loop written in C++, as a backend. docs/reference/training-loops.md is its manual.
#pragma once

#include <functional>
#include <utility>

#include <tensorcheck/serve.hpp>

namespace tensorcheck {

/// What a loop says about itself.
struct LoopDeclaration {
  std::string name = "loop";
  TagSet options;  ///< The parts of a `Training` that it heeds, besides the four that all do.
  DType precision = DType::float64;
  Conventions conventions;
};

/// Returns the final weights. It heeds at least `weights`, `micro_batches`, `window` and
/// `optimizer.lr`.
using TrainFunction = std::function<std::vector<double>(const Training&)>;

class LoopAdapter : public Adapter {
 public:
  explicit LoopAdapter(TrainFunction train, LoopDeclaration loop = {})
      : train_(std::move(train)),
        declaration_{.name = std::move(loop.name),
                     .version = "in " + std::string(name_of(loop.precision)),
                     .capabilities = {},
                     .conventions = std::move(loop.conventions),
                     .known_faults = {}} {
    declaration_.capabilities.training = {{DType::float64}, loop.options, loop.precision};
  }

  [[nodiscard]] const Declaration& declaration() const override { return declaration_; }

  Observation run(const Case& content) override {
    Observation observed;
    try {
      const std::vector<double> weights = train_(std::get<Training>(content));
      observed.tensors.emplace_back(
          Array{DType::float64, {std::ssize(weights)}, {weights.begin(), weights.end()}});
    } catch (const std::exception& error) {
      observed.outcome = Outcome::refused;
      observed.step = 0;
      observed.message = error.what();
    }
    return observed;
  }

 private:
  TrainFunction train_;
  Declaration declaration_;
};

/// The whole of a loop's `main`. Check the program with `tensorcheck run --backend exec:PROGRAM`.
inline int serve_loop(TrainFunction train, int argc, char** argv, LoopDeclaration loop = {}) {
  LoopAdapter adapter(std::move(train), std::move(loop));
  return serve(adapter, argc, argv);
}

}  // namespace tensorcheck
