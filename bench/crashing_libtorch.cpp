// A libtorch worker that crashes after it has multiplied tensors of different shapes.

#include <csignal>

#include <tensorcheck/serve.hpp>

#include "adapters/libtorch/steps.hpp"
#include "runner/backends.hpp"

namespace tensorcheck {
namespace {

class Crashing : public Adapter {
 public:
  Crashing() { libtorch::add_steps(library_); }

  [[nodiscard]] const Declaration& declaration() const override { return declaration_; }

  Observation run(const Case& content) override {
    Observation observed = library_.run(content);
    const auto shape_of = [&](const Arg& arg) {
      return observed.tensors[arg.tensor].value_or(Array()).shape;
    };
    for (const Step& step : std::get<Program>(content).steps) {
      if (step.op != Op::multiply || std::ranges::any_of(step.args, &Arg::is_scalar)) continue;
      if (shape_of(step.args[0]) != shape_of(step.args[1])) static_cast<void>(std::raise(SIGSEGV));
    }
    return observed;
  }

 private:
  Declaration declaration_ = open_backend("libtorch", {})->declaration();
  Library<at::Tensor> library_{"libtorch", "", DTypeSet::all(),
                               [](const Input& input) { return libtorch::to_tensor(input); },
                               libtorch::to_array};
};

}  // namespace
}  // namespace tensorcheck

int main(int argc, char** argv) {
  using namespace tensorcheck;
  return serve([] { return std::make_unique<Crashing>(); }, argc, argv);
}
