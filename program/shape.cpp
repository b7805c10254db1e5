#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include <tensorcheck/error.hpp>
#include <tensorcheck/limits.hpp>
#include <tensorcheck/shape.hpp>

namespace tensorcheck {

void check_shape(const Shape& shape) {
  if (std::ssize(shape) > limits::rank) {
    throw InputError(fmt::format("rank {} is past the limit of {}", shape.size(), limits::rank));
  }
  // Zero extents are passed over, since the strides of an empty tensor must not overflow either.
  Index count = 1;
  for (const Index extent : shape) {
    if (extent < 0) throw InputError(fmt::format("shape {} has a negative extent", shape));
    count *= std::clamp<Index>(extent, 1, limits::tensor_elements + 1);
    if (count > limits::tensor_elements) {
      throw InputError(fmt::format("shape {} is past the limit of {} elements in a tensor", shape,
                                   limits::tensor_elements));
    }
  }
}

std::string format_list(const std::vector<Index>& numbers) { return fmt::format("{}", numbers); }

std::vector<Index> unravel(Index position, const Shape& shape) {
  std::vector<Index> index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    index[axis] = position % shape[axis];
  }
  return index;
}

}  // namespace tensorcheck
