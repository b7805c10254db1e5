#pragma once

#include <tensorcheck/library.hpp>

#include "adapters/libtorch/tensors.hpp"

namespace tensorcheck::libtorch {

/// Each is undefined if the op has no such result.
using Results = std::tuple<at::Tensor, at::Tensor>;

/// One C++ expression for an op, compiled and as text.
struct Spelling {
  std::string_view source;
  Results (*run)(const Operands<at::Tensor>&, const at::Tensor& out);
  /// Otherwise a host scalar comes as the 0-d tensor that the Python binding makes of one.
  bool takes_scalars = false;
  bool (*applies)(const Step&) = [](const Step&) { return true; };
  bool takes_list = false;
};

/// The one that both runs the step and prints it.
const Spelling& spelling_of(const Step& step);

// Attributes as libtorch takes them.
std::vector<Index> last_axis_first(std::vector<Index> widths);
Index reduction_code(Reduce reduction);

using Leaves = std::vector<at::Tensor>;

/// Gives the library a kernel for each op. Given the leaves of the case in hand, it records every
/// write but those to them; otherwise none.
void add_steps(Library<at::Tensor>& library, const Leaves* leaves = nullptr);

}  // namespace tensorcheck::libtorch
