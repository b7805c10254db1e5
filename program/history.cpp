#include "program/history.hpp"

#include <ranges>

#include "program/functions.hpp"

namespace tensorcheck {
namespace {

class Histories {
 public:
  explicit Histories(const Program& program)
      : tensors_(program.names.size()), last_write_(program.names.size(), -1) {
    for (TensorId id = 0; Known& each : tensors_) each.base = id++;
    for (const Input& input : program.inputs)
      tensors_[input.id].is_leaf = tensors_[input.id].is_tracked = input.requires_grad;
  }

  /// False if the step is a write under a gradient, or goes back through one.
  bool follow(const Step& step, Index position) {
    const auto has_history = [&](const Arg& arg) {
      return !arg.is_scalar() && tensors_[arg.tensor].is_tracked;
    };
    const bool is_tracked = std::ranges::any_of(step.args, has_history);
    if (is_write(step)) {
      const TensorId base = tensors_[step.args[0].tensor].base;
      last_write_[base] = position;
      return tensors_[base].is_leaf || !is_tracked;
    }
    if (step.op == Op::backward) return !passes_a_write(step.args[0].tensor);
    if (step.out == no_tensor || is_autograd(step)) return true;
    for (const TensorId id : step.outs()) {
      Known& result = tensors_[id];
      if (is_view(step)) result.base = tensors_[step.args[0].tensor].base;
      if (is_tracked && step.op != Op::detach) result = {result.base, true, false, &step, position};
    }
    return true;
  }

 private:
  struct Known {
    TensorId base = no_tensor;
    bool is_tracked = false;
    bool is_leaf = false;
    const Step* step = nullptr;  ///< Of a result with a history.
    Index position = 0;
  };

  [[nodiscard]] bool passes_a_write(TensorId output) const {
    std::vector<bool> seen(tensors_.size());
    for (std::vector waiting{output}; !waiting.empty();) {
      const Known& each = tensors_[waiting.back()];
      waiting.pop_back();
      if (each.step == nullptr) continue;
      for (const Arg& arg : each.step->args) {
        if (arg.is_scalar()) continue;
        if (last_write_[tensors_[arg.tensor].base] > each.position) return true;
        if (!seen[arg.tensor]) waiting.push_back(arg.tensor);
        seen[arg.tensor] = true;
      }
    }
    return false;
  }

  std::vector<Known> tensors_;
  std::vector<Index> last_write_;  ///< By base.
};

}  // namespace

bool may_write_under_gradient(const Program& program) {
  if (std::ranges::none_of(program.inputs, &Input::requires_grad) || !writes(program)) return false;
  Histories histories(program);
  Index position = 0;
  return !std::ranges::all_of(program.steps,
                              [&](const Step& step) { return histories.follow(step, position++); });
}

TensorId base_of(const Program& program, TensorId id, OpSet copying) {
  for (const Step& step : std::views::reverse(program.steps)) {
    if (step.defines(id) && is_view(step) && !copying.contains(step.op)) id = step.args[0].tensor;
  }
  return id;
}

}  // namespace tensorcheck
