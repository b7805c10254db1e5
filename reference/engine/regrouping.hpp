// The liberties that span several steps of a function: running sums, reassociation and the order of
// a derivative's paths. core/liberties.hpp says what each one is.
#pragma once

#include <map>

#include <tensorcheck/engine.hpp>

namespace tensorcheck {

/// Follows the steps of one call, and widens each result by what another grouping would give.
class Regrouping {
 public:
  /// `path_error` gathers the relative error of a derivative's path. It is null outside transforms.
  Regrouping(Engine& engine, Real* path_error) : engine_(&engine), path_error_(path_error) {}

  void before(const Step& step);
  /// `out` is the step's first result, if it has one.
  void after(const Step& step, TensorId out);

 private:
  /// The terms or factors of a tensor, each broadcast to its shape.
  struct Chain {
    bool is_product = false;
    std::vector<Tensor> links;
  };

  void add_to_running_sum(const Step& step, const Value& result);
  [[nodiscard]] std::vector<Tensor> links_of(const Arg& operand, bool is_product,
                                             const Value& result) const;
  void extend_chain(const Step& step, const Value& result);
  void carry_chain(const Step& step, const Value& result);

  Engine* engine_;
  Real* path_error_;
  std::map<TensorId, Index> terms_;  ///< Of each tensor that is a long sum.
  std::map<TensorId, Chain> chains_;
};

}  // namespace tensorcheck
