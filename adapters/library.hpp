// An adapter made of a tensor type, a way in, a way out and a line for each op.
#pragma once

#include <functional>
#include <numeric>

#include "adapters/adapter.hpp"

namespace tensorcheck {

/// The arguments of the step in hand.
template <class Tensor>
class Operands {
 public:
  Operands(const Step& step, std::vector<std::optional<Tensor>>& tensors)
      : step_(&step), tensors_(&tensors) {}

  [[nodiscard]] const Step& step() const { return *step_; }
  [[nodiscard]] const Arg& arg(std::size_t i) const { return step_->args.at(i); }
  [[nodiscard]] bool is_scalar(std::size_t i) const { return arg(i).is_scalar(); }

  /// The tensor itself and not a copy, so that a write to it lasts.
  Tensor& operator[](std::size_t i) const {
    auto& tensor = tensors_->at(arg(i).tensor);
    if (!tensor) throw std::logic_error("a tensor is used before it is made");
    return *tensor;
  }

  /// A reduction's axes as they were given, or else all `rank` of them.
  [[nodiscard]] Axes axes(std::size_t rank) const {
    Axes all(rank);
    std::iota(all.begin(), all.end(), 0);
    return step_->axes.value_or(all);
  }

 private:
  const Step* step_;
  std::vector<std::optional<Tensor>>* tensors_;
};

/// An exception from an op is the library's refusal of that step.
template <class Tensor>
class Library : public Adapter {
 public:
  using WayIn = std::function<Tensor(const Input&)>;
  using WayOut = std::function<Array(const Tensor&)>;

  Library(std::string name, std::string version, DTypeSet dtypes, WayIn way_in, WayOut way_out)
      : declaration_{.name = std::move(name), .version = std::move(version)},
        dtypes_(dtypes),
        way_in_(std::move(way_in)),
        way_out_(std::move(way_out)) {
    capabilities().host_scalars = false;
  }

  /// `line(operands)` gives the step's result, or nothing if it has none.
  template <class Line>
  void on(OpSet ops, DTypeSet dtypes, Line line) {
    capabilities().allow(ops, dtypes);
    for (const Op op : ops.members()) {
      lines_[static_cast<std::size_t>(op)] =
          [line](const Operands<Tensor>& x) -> std::optional<Tensor> {
        if constexpr (std::is_void_v<decltype(line(x))>) {
          line(x);
          return std::nullopt;
        } else {
          return line(x);
        }
      };
    }
  }

  template <class Line>
  void on(Op op, DTypeSet dtypes, Line line) {
    on(OpSet{op}, dtypes, std::move(line));
  }

  /// For every dtype of the library.
  template <class Line>
  void on(Op op, Line line) {
    on(op, dtypes_, std::move(line));
  }

  Capabilities& capabilities() { return declaration_.capabilities; }
  Conventions& conventions() { return declaration_.conventions; }
  std::vector<KnownFault>& known_faults() { return declaration_.known_faults; }

  /// Departs from a default. `source` is the place in the library's docs or code that says so.
  void convention(const std::string& name, std::string_view value, std::string source) {
    set_convention(conventions(), name, value);
    conventions().sources[name] = std::move(source);
  }

  [[nodiscard]] const Declaration& declaration() const override { return declaration_; }

  Observation run(const Case& content) override {
    const auto* program = std::get_if<Program>(&content);
    if (program == nullptr)
      return {.outcome = Outcome::unsupported, .message = "it takes no training case whole"};
    Observation observation;
    std::vector<std::optional<Tensor>> tensors(program->names.size());
    attempt(observation, [&] {
      for (const Input& input : program->inputs) tensors[input.id].emplace(way_in_(input));
      for (const Step& step : program->steps) {
        ++observation.step;
        take_step(step, tensors);
      }
    });
    attempt(observation, [&] { read_back(*program, tensors, observation); });
    return observation;
  }

 protected:
  [[nodiscard]] virtual std::string message_of(const std::exception& error) const {
    return error.what();
  }

  template <class Work>
  void attempt(Observation& observation, Work work) const {
    try {
      work();
    } catch (const Unsupported& error) {
      observation.outcome = Outcome::unsupported;
      observation.message = error.what();
    } catch (const std::exception& error) {
      observation.outcome = Outcome::refused;
      observation.message = message_of(error);
    }
  }

 private:
  void take_step(const Step& step, std::vector<std::optional<Tensor>>& tensors) const {
    const auto& line = lines_[static_cast<std::size_t>(step.op)];
    if (!line) throw Unsupported("it has no " + std::string(name_of(step.op)));
    std::optional<Tensor> result = line(Operands<Tensor>(step, tensors));
    if (step.out == no_tensor) return;
    if (!result)
      throw Unsupported("its line for " + std::string(name_of(step.op)) + " returns no tensor");
    tensors[step.out].emplace(*std::move(result));
  }

  void read_back(const Program& program, std::vector<std::optional<Tensor>>& tensors,
                 Observation& observation) const {
    for (const Step& step : program.steps) {
      if (step.lazy) tensors[step.out].reset();
    }
    observation.tensors.reserve(tensors.size());
    for (const auto& tensor : tensors) {
      observation.tensors.push_back(tensor ? std::optional(way_out_(*tensor)) : std::nullopt);
    }
  }

  Declaration declaration_;
  DTypeSet dtypes_;
  WayIn way_in_;
  WayOut way_out_;
  std::array<std::function<std::optional<Tensor>(const Operands<Tensor>&)>, count_of<Op>> lines_;
};

}  // namespace tensorcheck
