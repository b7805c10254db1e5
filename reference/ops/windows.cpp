#include "reference/ops/windows.hpp"

#include <numeric>

namespace tensorcheck {

Index Slide::place(Index window, Index tap) const {
  if (!is_transposed) return (window * stride) + (tap * dilation) - padding;
  const Index distance = window + padding - (tap * dilation);
  return distance % stride == 0 ? distance / stride : -1;
}

bool is_transposed(Op op) { return schema_of(op).has("output_padding"); }

std::vector<Slide> slides_of(const Step& step, const Shape& operand, const Shape& kernel) {
  const Schema& op = schema_of(step.op);
  // PyTorch takes one axis fewer for an operand without a batch.
  if (std::ssize(operand) != op.least_rank || kernel.size() + 2 != operand.size())
    throw Unspecified("an operand has another number of axes than the op's name says");
  if (element_count({operand.begin() + 1, operand.end()}) == 0 || element_count(kernel) == 0)
    throw Unspecified("an example or a window has no elements");
  const List dilation = op.has("dilation") ? step.list("dilation") : List(kernel.size(), 1);
  const List stride = step.list("stride"), padding = step.list("padding");
  std::vector<Slide> slides;
  slides.reserve(kernel.size());
  for (std::size_t i = 0; i < kernel.size(); ++i)
    slides.push_back({operand[i + 2], kernel[i], dilation[i], stride[i], padding[i]});
  return slides;
}

Shape with_windows(Index batch, Index channels, std::span<const Slide> slides) {
  Shape shape{batch, channels};
  for (const Slide& each : slides) {
    // PyTorch refuses that, and JAX gives an empty result.
    if (each.windows < 1) throw Unspecified("no window fits");
    shape.push_back(each.windows);
  }
  check_shape(shape);
  return shape;
}

Array places_in_windows(std::span<const Slide> slides, bool taps_first) {
  Shape both;
  for (const Slide& each : slides) both.insert(both.end(), {each.taps, each.windows});
  check_shape(both);
  // Axis by axis, each entry of the table gives way to a block of them. Outside is negative.
  std::vector<Index> table{0};
  Index rows = 1, columns = 1, size = 1;
  for (const Slide& slide : slides) {
    const Index down = taps_first ? slide.taps : slide.windows;
    const Index across = taps_first ? slide.windows : slide.taps;
    std::vector<Index> larger;
    larger.reserve(table.size() * down * across);
    for (Index row = 0; row < rows * down; ++row) {
      for (const Index outer : std::span(table).subspan(row / down * columns, columns)) {
        for (Index i = 0; i < across; ++i) {
          const Index own = taps_first ? slide.place(i, row % down) : slide.place(row % down, i);
          const bool is_inside = outer >= 0 && own >= 0 && own < slide.extent;
          larger.push_back(is_inside ? (outer * slide.extent) + own : -1);
        }
      }
    }
    table = std::move(larger);
    rows *= down, columns *= across, size *= slide.extent;
  }
  std::ranges::replace(table, -1, size);
  return Array::from(DType::int64, Shape{rows, columns}, table);
}

Value in_windows(const Value& x, const Array& places, Real outside) {
  const Shape& shape = x.shape();
  const Value flat =
      reshape(x, {shape[0], shape[1], element_count({shape.begin() + 2, shape.end()})});
  const Value padded = call({.op = Op::concat, .axis = 2},
                            {flat, x.engine->filled(x.dtype(), {shape[0], shape[1], 1}, outside)});
  return call({.op = Op::take, .axis = 2}, {padded, x.engine->input(places)});
}

Labels labels_of_windows(const Step& step, std::span<const Index> ranks) {
  constexpr Index batch = 0, in = 1, out = 2;
  Index next = out + 1;
  const auto then_others = [&](List labels, Index rank) {
    while (std::ssize(labels) < rank) labels.push_back(next++);
    return labels;
  };
  if (ranks.size() == 1)
    return {{then_others({batch, in}, ranks[0])}, then_others({batch, in}, ranks[0])};
  return {{then_others({batch, in}, ranks[0]),
           then_others(is_transposed(step.op) ? List{in, out} : List{out, in}, ranks[1]),
           {out}},
          then_others({batch, out}, ranks[0])};
}

Schema over_windows(Index axes, std::vector<Operand> operands, std::vector<Attribute> attributes) {
  return {.operands = std::move(operands),
          .attributes = std::move(attributes),
          .dtypes = float_dtypes,
          .least_rank = axes + 2,
          .most_rank = axes + 2};
}

}  // namespace tensorcheck
