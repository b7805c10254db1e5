#include "properties/shrink/large.hpp"

namespace tensorcheck {
namespace {

constexpr Index large_elements = 1024;
constexpr int most_rounds = 3;

struct Accepted : std::exception {};

class LargeShrinker {
 public:
  LargeShrinker(const std::function<const Program&()>& current, const Conventions& conventions,
                const Accepts& accepts)
      : current_(&current), conventions_(&conventions), accepts_(&accepts) {}

  /// Whether anything was gained.
  bool round() {
    const Index before = gains_;
    for (const Pass pass : {make_all_small, cut_off_early_steps, drop_steps, bypass_steps,
                            remove_linked_axes, flatten_inputs, replace_views})
      repeat(pass);
    for (std::size_t input = 0; input < program().inputs.size(); ++input) {
      for (std::size_t axis = 0; has_axis(input, axis) && is_large(program()); ++axis)
        lower_to_threshold(input, axis);
    }
    for (const Pass pass : {simplify_attributes, simplify_arguments, simplify_dtypes, fill_inputs})
      repeat(pass);
    return gains_ > before;
  }

 private:
  [[nodiscard]] const Program& program() const { return (*current_)(); }

  [[nodiscard]] bool has_axis(std::size_t input, std::size_t axis) const {
    return input < program().inputs.size() && axis < program().inputs[input].data.shape.size();
  }

  /// Stops at the first proposal that is accepted.
  bool gains_by(const std::function<void(Proposals&)>& pass) {
    if (evaluated_at_ != gains_) {
      start_ = program();
      expected_ = evaluate(start_, *conventions_);
      evaluated_at_ = gains_;
    }
    Proposals proposals{start_, expected_, *conventions_};
    proposals.offer = [&](const Program& candidate) {
      if ((*accepts_)(candidate)) throw Accepted();
    };
    try {
      pass(proposals);
    } catch (const Accepted&) {
      ++gains_;
      return true;
    }
    return false;
  }

  void repeat(Pass pass) {
    while (is_large(program()) && gains_by(pass)) {
    }
  }

  /// Upwards through the powers of two and of ten, where candidates are cheap and thresholds mostly
  /// lie, and then by halves between the last that passed and the first that failed.
  void lower_to_threshold(std::size_t input, std::size_t axis) {
    const auto fails_at = [&](Index extent) {
      return has_axis(input, axis) && gains_by([&](Proposals& p) {
               lower_linked_axis(p, p.program.inputs[input].id, static_cast<Index>(axis), extent);
             });
    };
    Index passing = 0;
    Index failing = program().inputs[input].data.shape[axis];
    const auto probe = [&](Index extent) {
      if (extent > passing && extent < failing) (fails_at(extent) ? failing : passing) = extent;
    };
    probe(1);
    for (Index power = 1; power < failing; power *= 2) probe(power + 1);
    for (Index power = 1; power < failing; power *= 10) probe(power + 1);
    probe(failing - 1);
    probe(failing - 1);
    while (failing - passing > 1) probe((passing + failing) / 2);
  }

  const std::function<const Program&()>* current_;
  const Conventions* conventions_;
  const Accepts* accepts_;
  Program start_;
  Expectation expected_;
  Index gains_ = 0;
  Index evaluated_at_ = -1;
};

}  // namespace

bool is_large(const Program& program) {
  return std::ranges::any_of(program.inputs, [](const Input& input) {
    return std::ssize(input.data.values) > large_elements;
  });
}

void shrink_large(const std::function<const Program&()>& current, const Conventions& conventions,
                  const Accepts& accepts) {
  LargeShrinker shrinker(current, conventions, accepts);
  for (int round = 0; round < most_rounds && is_large(current()) && shrinker.round(); ++round) {
  }
}

}  // namespace tensorcheck
