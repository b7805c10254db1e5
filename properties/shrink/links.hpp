// Which axes of which tensors must change together for the steps to fit.
#pragma once

#include <map>

#include "program/equation.hpp"
#include "properties/shrink/passes.hpp"

namespace tensorcheck {

using Axis = std::pair<TensorId, Index>;

class Links {
 public:
  Links(const Program& program, const Expectation& expected, const Conventions& conventions);

  /// The same for every axis of a linked group.
  [[nodiscard]] Axis root(Axis axis) const;
  [[nodiscard]] Index rank(TensorId id) const;
  [[nodiscard]] bool is_mask(TensorId id) const {
    return expected_->tensors[id].dtype == DType::boolean;
  }
  [[nodiscard]] Axis axis(TensorId id, Index from_either_end) const;

  void join(Axis a, Axis b);
  /// Joins the axes of the two in order, passing over those that only one of them has.
  void in_order(TensorId from, const Axes& dropped, TensorId to, const Axes& added);
  /// Joins them from the right, but for the last `skip`.
  void align(TensorId a, TensorId b, Index skip = 0);

 private:
  [[nodiscard]] Labels labels_of(const Step& step) const;
  void link_labels(const Step& step);
  void link_matmul(const Step& step);
  void link_attention(const Step& step);
  void link_operands(const Step& step);

  const Expectation* expected_;
  std::map<Axis, Axis> parents_;
};

/// Takes one group of linked axes out of a program.
class Removal {
 public:
  Removal(const Links& links, Axis group) : links(&links), group_(std::move(group)) {}

  void apply(Program& program, bool keep_last) const;

  [[nodiscard]] bool goes(TensorId id, Index axis) const;
  [[nodiscard]] Shape without(TensorId id, const Shape& shape) const;
  [[nodiscard]] Index renumbered(TensorId id, Index axis) const;

  const Links* links;

 private:
  Axis group_;
};

}  // namespace tensorcheck
