// The numbered rules of docs/reference/semantics.md, and the two ways in which a step can have no
// result.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace tensorcheck {

struct Rule {
  std::string_view number;
  std::string_view text;
};

namespace rule {
// clang-format off
inline constexpr Rule alignment{"B1", "shapes align from the right, a missing axis counts as 1, and 1 broadcasts to any size"};
inline constexpr Rule clash{"B2", "sizes that differ, neither being 1, are an error"};
inline constexpr Rule element{"B3", "each element of a result is the op applied to the operands' elements at that index"};
inline constexpr Rule promotion{"T1", "a result's dtype follows the declared promotion"};
inline constexpr Rule zero_divisor{"T2", "an integer division by zero follows the declared convention"};
inline constexpr Rule reduced_shape{"R1", "a reduction removes its axes, or keeps them as 1"};
inline constexpr Rule lane{"R2", "each element of a reduction is the op applied to the elements along its reduced axes, to within rounding"};
inline constexpr Rule bad_axes{"R3", "a missing or repeated axis, and the max or min of no elements, are errors"};
inline constexpr Rule matmul{"M1", "matmul contracts equal inner sizes, and broadcasts the batch axes"};
inline constexpr Rule tensor_product{"M2", "vecdot, tensordot and einsum sum the products over their paired axes, and paired sizes that differ are an error"};
inline constexpr Rule window{"C1", "each element of a convolution or a pooling comes from its window, and channels that do not fit the weight are an error"};
inline constexpr Rule order{"S1", "sorted values ascend or descend, each index is used once, and a stable sort keeps ties in their order"};
inline constexpr Rule along_axis{"L1", "an op along an axis keeps the shape, and each row of its result is the op applied to that row, to within rounding"};
inline constexpr Rule join{"J1", "concat and stack lay their operands along the axis, and operands that differ on another axis are an error"};
inline constexpr Rule placement{"P1", "each element of a rearranged or gathered tensor is the one that its attributes and indices name"};
inline constexpr Rule layer{"N1", "a norm, a loss or attention gives what its formula does, and shapes that do not fit it are an error"};
inline constexpr Rule selection{"V1", "a view shows exactly the elements that it selects"};
inline constexpr Rule sharing{"V2", "a write shows in every view of its elements, and nowhere else"};
inline constexpr Rule purity{"V3", "a step that is not a write changes no tensor"};
inline constexpr Rule bad_view{"V4", "an index, axis or shape that does not fit the tensor is an error"};
inline constexpr Rule write{"W1", "a write broadcasts its source, and keeps the destination's shape and dtype"};
inline constexpr Rule overlap{"W2", "a write reads its whole source before it changes anything"};
inline constexpr Rule derivative{"G1", "a gradient is the upstream gradient times the derivative, summed back to the leaf's shape and dtype"};
inline constexpr Rule accumulation{"G2", "every use and every backward call adds to a leaf's gradient, until it is zeroed"};
inline constexpr Rule recorded_write{"G3", "a gradient flows through a write to what it brought in, and not to what it replaced"};
inline constexpr Rule used_values{"G4", "after an in-place write, backward raises an error, or uses the values that the forward pass saw"};
inline constexpr Rule joined_batch{"A1", "accumulated micro-batches take the same optimizer step as their rows in one batch"};
inline constexpr Rule function{"F1", "a call of a function has the same results and side effects as running its steps one by one"};
inline constexpr Rule reverse_mode{"F2", "vjp gives the cotangent times the derivative of its function"};
inline constexpr Rule forward_mode{"F3", "jvp gives the derivative of its function times the tangent"};
inline constexpr Rule mapping{"F4", "vmap stacks what its function gives for each example, and mapped axes that differ in size are an error"};
inline constexpr Rule acceptance{"X1", "a valid step raises no error, and no step crashes or hangs"};
inline constexpr Rule clean_refusal{"X2", "a step that raises an error changes nothing"};
inline constexpr Rule open_step{"X3", "a step that is left open may raise an error or give any result"};
inline constexpr Rule readable{"X4", "a result can be read, and holds as many values of its dtype as its shape says"};
// clang-format on
}  // namespace rule

/// The step must be refused.
class Refusal : public std::runtime_error {
 public:
  Refusal(const Rule& rule, const std::string& cause) : std::runtime_error(cause), rule(rule) {}
  Rule rule;
};

/// Right libraries differ on this program, so there is no verdict on it.
class Unspecified : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tensorcheck
