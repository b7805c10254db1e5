#include "properties/sweep/plan.hpp"

#include "reference/ops/sets.hpp"

namespace tensorcheck::sweep {
namespace {

constexpr Index strided_layouts = count_of<Layout> - 1;

/// The side of a square matrix that is large enough for a library to use threads.
constexpr Index threaded_side = 257;
constexpr Index million_side = 1025;

Layout strided_layout(Index number) { return static_cast<Layout>(1 + (number % strided_layouts)); }

/// The layouts whose elements are distinct, and not adjacent.
Layout scattered_layout(Index number) {
  return number % 2 == 0 ? Layout::transposed : Layout::stepped;
}

/// Whether it matters along which axis the op works.
bool has_direction(Op op) {
  return !every::unary.contains(op) && !every::normalisation.contains(op);
}

}  // namespace

OpSet swept_ops(const Capabilities& can) {
  static const OpSet also = every::op_where([](const OpEntry& op) { return op.traits.is_swept; });
  return can.ops() & (every::computation | also);
}

OpSet commonest_ops(const Capabilities& can) {
  static const OpSet ops = every::op_where([](const OpEntry& op) { return op.traits.is_common; });
  return can.ops() & ops;
}

std::vector<Cell> at_edges(const Capabilities& can, Index turn) {
  std::vector<Cell> cells;
  for (const Op op : swept_ops(can).members()) {
    for (const Index extent : edges) {
      // A vector loop runs on dense operands only, so those meet each extent in each place.
      for (const Place place : {Place::alone, Place::first, Place::last})
        cells.push_back({op, extent, place});
      ++turn;
      cells.push_back({op, extent, static_cast<Place>(1 + (turn % 3)), strided_layout(turn)});
    }
  }
  return cells;
}

std::vector<Cell> past_threads(const Capabilities& can, Index turn) {
  const auto either = [&] { return ++turn % 4 < 2 ? Place::first_of_two : Place::last_of_two; };
  const OpSet commonest = commonest_ops(can);
  std::vector<Cell> cells;
  for (const Op op : swept_ops(can).members()) {
    cells.push_back({op, threaded + 1, Place::alone});
    cells.push_back({op, threaded_side, Place::last_of_two});
    if (has_direction(op)) cells.push_back({op, threaded_side, Place::first_of_two});
    cells.push_back({op, threaded_side, either(), scattered_layout(turn)});
    if (every::join.contains(op))
      cells.push_back({op, threaded + 1, Place::first, Layout::stepped});
    for (Index i = 0; commonest.contains(op) && i < strided_layouts; ++i)
      cells.push_back({op, threaded_side, either(), strided_layout(i)});
  }
  return cells;
}

std::vector<Cell> past_a_million(const Capabilities& can, Index turn) {
  std::vector<Cell> cells;
  for (const Op op : commonest_ops(can).members()) {
    const bool in_a_row = !every::contraction.contains(op) && ++turn % 2 == 0;
    cells.push_back(
        {op, in_a_row ? million + 1 : million_side, in_a_row ? Place::alone : Place::last_of_two});
  }
  return cells;
}

std::vector<Cell> of_gradients(const Capabilities& can, Index turn) {
  std::vector<Cell> cells;
  for (const Op op : (swept_ops(can) & every::differentiable).members()) {
    const Index longest = traits_of(op).longest_gradient;
    if (longest == 0) continue;
    for (const Index extent : {17, 33, 65, 129, 257, 1025}) {
      for (const Place place : {Place::first, Place::last}) {
        const Layout layout = ++turn % 3 == 0 ? strided_layout(turn) : Layout::dense;
        if (extent <= longest) cells.push_back({op, extent, place, layout, true});
      }
    }
  }
  for (const Op op : (commonest_ops(can) & every::differentiable).members())
    cells.push_back({op, threaded_side, Place::first_of_two, Layout::dense, true});
  return cells;
}

}  // namespace tensorcheck::sweep
