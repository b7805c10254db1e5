// Which elements a key, or a tensor of indices, names. Rules P1 and V4.
#pragma once

#include "reference/ops/entry.hpp"

namespace tensorcheck {

/// Those of the tensor's own elements.
Places places_of(const Tensor& x);

/// The view that subscripts without tensors select.
Tensor subscripted(const Tensor& x, const std::vector<Subscript>& at,
                   const Conventions& conventions);

// In the call's first operand: what its key selects, and `take` and `take_along_axis`.
Places keyed_places(const Invocation& call);
Places taken_places(const Invocation& call);
Places paired_places(const Invocation& call);

/// The values of an index tensor, which must be known exactly. Throws Unspecified.
std::vector<Index> known_indices(const Tensor& indices);

/// A new tensor of the elements at these places of the storage of `x`.
Tensor gathered(const Tensor& x, const Places& places);

/// The VJP of any op that gathers: each element of the gradient is added to the place it came from.
Value adjoint(const Vjp& d, Places (*places)(const Invocation&));

}  // namespace tensorcheck
