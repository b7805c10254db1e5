// Chains of sums and of products inside a call, for a compiler that may take them in any order.
#pragma once

#include <map>

#include <tensorcheck/engine.hpp>

namespace tensorcheck {

class Chains {
 public:
  /// After each step of the function. Widens a result that ends a chain by what any other order
  /// and grouping of the chain gives.
  void note(const Step& step, const Value& result);

  /// An update by `+=` or `-=` goes on with its destination's chain. Any write ends the others.
  void before_write(const Step& write, Engine& engine);

 private:
  /// The terms or factors of a tensor, each stretched to its shape.
  struct Chain {
    bool is_product = false;
    std::vector<Tensor> links;
  };

  [[nodiscard]] std::vector<Tensor> links_of(const Arg& operand, bool is_product,
                                             const Value& result) const;
  void extend(const Step& step, const Value& result);
  void carry(const Step& step, const Value& result);

  std::map<TensorId, Chain> chains_;
};

/// Such a compiler also drops a step that changes nothing but that sign, such as `x + 0`.
void leave_signs_of_zeros_open(const Tensor& x);

/// Whether a step that is compiled by itself adds or subtracts the constant 0.
bool is_compiled_away(const Step& step);

}  // namespace tensorcheck
