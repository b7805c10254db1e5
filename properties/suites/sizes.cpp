#include "properties/suites/suites.hpp"
#include "properties/sweep/operands.hpp"

namespace tensorcheck {
namespace {

using sweep::Cell;
using sweep::Layout;
using sweep::Place;

/// After this many failed drafts a case takes a plainer layout, and later a plainer shape.
constexpr int tries_at_a_layout = 3;

bool has_two_long_axes(const Cell& cell) { return cell.place >= Place::first_of_two; }

bool is_large(const Cell& cell) { return has_two_long_axes(cell) || cell.extent > sweep::threaded; }

/// Past the edges, an extent is seldom a multiple of anything.
Index long_extent(Draft& draft, const Cell& cell) {
  const bool is_edge = !has_two_long_axes(cell) && cell.extent <= sweep::edges.back();
  return cell.extent + (is_edge ? 0 : draft.dice().below(cell.extent > 2000 ? 70 : 7));
}

/// The long axis is the channels, the batch, or the last; or that and one before it are long.
std::pair<Shape, Index> images_for(Draft& draft, const Cell& cell) {
  Shape shape(std::max<Index>(schema_of(cell.op).least_rank, 3), 1);
  const Index last = std::ssize(shape) - 1;
  Index axis = last;
  if (cell.place == Place::first) axis = 0;
  if (cell.place == Place::middle || (cell.place == Place::alone && !is_large(cell))) axis = 1;
  if (!is_large(cell)) {
    for (const Index each : {Index{0}, Index{1}, last}) shape[each] = 2;
    shape[draft.dice().between(2, last)] = 3;
  }
  if (has_two_long_axes(cell))
    shape[cell.place == Place::first_of_two ? 1 : last - 1] = long_extent(draft, cell);
  shape[axis] = long_extent(draft, cell);
  return {shape, axis};
}

/// The shape, and the axis along which the op is to work.
std::pair<Shape, Index> shape_for(Draft& draft, const Cell& cell) {
  if (every::on_channels.contains(cell.op)) return images_for(draft, cell);
  const Index extent = long_extent(draft, cell);
  const auto few = [&] { return draft.dice().between(2, extent > 200 ? 3 : 5); };
  const bool may_have_middle = draft.can().max_rank > 2 && draft.attempt < 2 * tries_at_a_layout;
  std::pair<Shape, Index> planned{{few(), extent}, 1};
  if (cell.place == Place::alone) planned = {{extent}, 0};
  if (cell.place == Place::first) planned = {{extent, few()}, 0};
  if (cell.place == Place::middle && may_have_middle) planned = {{2, extent, 2}, 1};
  if (has_two_long_axes(cell))
    planned = {{long_extent(draft, cell), extent}, cell.place == Place::last_of_two ? 1 : 0};
  auto& [shape, axis] = planned;
  const Index least_rank = std::max(schema_of(cell.op).least_rank, draft.can().min_rank);
  for (; std::ssize(shape) < least_rank; ++axis) shape.insert(shape.begin(), 1);
  return planned;
}

/// Mostly float32, which has the most kernels. No bound holds for a long sum in a half dtype.
DType dtype_for(Draft& draft, const Cell& cell) {
  const bool sums =
      !(every::elementwise | every::rearrangement | every::join | every::view | every::write)
           .contains(cell.op);
  const bool widens = draft.conventions().half_accumulator == HalfAccumulator::float32 &&
                      (every::reduction | every::contraction).contains(cell.op);
  DTypeSet choices = cell.with_gradient ? float_dtypes : DTypeSet::all();
  if (((sums && !widens) || cell.with_gradient) && cell.extent > 20)
    choices = choices - half_dtypes;
  const DTypeSet own = draft.can().dtypes(cell.op) & schema_of(cell.op).dtypes;
  const bool usual = own.contains(DType::float32) && draft.dice().chance(0.5);
  return usual ? DType::float32 : draft.pick_dtype(cell.op, choices);
}

Layout layout_for(const Draft& draft, const Cell& cell) {
  if (cell.layout == Layout::dense || draft.attempt >= 3 * tries_at_a_layout) return Layout::dense;
  const bool unwritable = cell.layout == Layout::broadcast && every::write.contains(cell.op);
  if (draft.attempt < tries_at_a_layout && !unwritable) return cell.layout;
  return draft.attempt % 2 == 0 ? Layout::transposed : Layout::stepped;
}

Value multiplied(Draft& draft, DType dtype, std::array<Shape, 2> shapes,
                 std::array<Layout, 2> layouts) {
  const Value left = sweep::laid_out(draft, Op::matmul, dtype, shapes[0], 1, layouts[0]);
  const Value right = sweep::laid_out(draft, Op::matmul, dtype, shapes[1], 0, layouts[1]);
  return draft.take({.op = Op::matmul}, {left, right});
}

/// The long extent is the inner one, or the rows, or the columns; or the result has two.
Value matmul_in(Draft& draft, const Cell& cell, DType dtype) {
  Dice& dice = draft.dice();
  const Index most = cell.extent > 2000 ? 2 : 9;
  Index rows = dice.between(2, most), inner = dice.between(2, most),
        columns = dice.between(2, most);
  const Index extent = long_extent(draft, cell);
  if (cell.place == Place::alone || cell.place == Place::first_of_two) inner = extent;
  if (cell.place == Place::first || has_two_long_axes(cell)) rows = long_extent(draft, cell);
  if (cell.place == Place::last || cell.place == Place::last_of_two) columns = extent;
  std::array layouts{layout_for(draft, cell), Layout::dense};
  if (cell.place == Place::last) std::swap(layouts[0], layouts[1]);
  if (cell.place != Place::middle)
    return multiplied(draft, dtype, {{{rows, inner}, {inner, columns}}}, layouts);
  if (draft.attempt > 0) return multiplied(draft, dtype, {{{rows, extent}, {extent, 2}}}, layouts);
  return multiplied(draft, dtype, {{{2, extent, inner}, {inner, columns}}}, layouts);
}

/// The long extent is the keys', or the queries', or their width; or the keys have two.
Value attention_in(Draft& draft, const Cell& cell, DType dtype) {
  Dice& dice = draft.dice();
  const Index extent = long_extent(draft, cell);
  const bool of_queries = cell.place == Place::first;
  const bool wide = cell.place == Place::last || has_two_long_axes(cell);
  const Index queries = of_queries ? extent : dice.between(1, extent > 2000 ? 1 : 2);
  const Index keys = of_queries || cell.place == Place::last ? dice.between(2, 3) : extent;
  const Index width = wide ? extent : dice.between(1, 2) + (extent > 2000 ? 0 : 1);
  // Fused kernels need a batch and heads.
  const bool has_heads = draft.can().max_rank >= 4 && (draft.attempt > 0 || dice.chance(0.6));
  const auto operand = [&](Index rows, Layout layout) {
    const Shape shape = has_heads ? Shape{1, 1, rows, width} : Shape{rows, width};
    return sweep::laid_out(draft, cell.op, dtype, shape, std::ssize(shape) - 2, layout);
  };
  const Value query = operand(queries, of_queries ? layout_for(draft, cell) : Layout::dense);
  const Value key = operand(keys, of_queries ? Layout::dense : layout_for(draft, cell));
  return draft.take({.op = cell.op, .causal = dice.chance(0.25)},
                    {query, key, operand(keys, Layout::dense)});
}

void set_odds(Draft& draft, const Cell& cell) {
  const bool is_dense = cell.layout == Layout::dense;
  draft.regime = is_large(cell) ? Regime::exact : std::min(draft.regime, Regime::bounded);
  draft.odds = {.view = is_dense || is_large(cell) ? 0 : 0.4,
                .scalar = is_dense ? 0 : 0.05,
                .reuse = 0,
                .leaf = cell.with_gradient ? 1.0 : 0,
                .tied = 0,
                .alike = is_dense && cell.place != Place::first_of_two ? 1 : 0.3};
  if (cell.with_gradient) draft.odds.alike = 0.5;
}

Value step_in(Draft& draft, const Cell& cell) {
  const DType dtype = dtype_for(draft, cell);
  if (cell.op == Op::matmul) return matmul_in(draft, cell, dtype);
  if (every::attention.contains(cell.op)) return attention_in(draft, cell, dtype);
  const auto [shape, axis] = shape_for(draft, cell);
  const Value x = sweep::laid_out(draft, cell.op, dtype, shape, axis, layout_for(draft, cell));
  draft.aimed_axis = axis;
  if (!every::write.contains(cell.op))
    return step_on(draft, cell.op, x, cell.op == Op::where ? 1 : 0);
  write_into(draft, x, {cell.op});
  return x;
}

void draw_cell(Draft& draft, const Cell& cell) {
  set_odds(draft, cell);
  const Value result = step_in(draft, cell);
  draft.aimed_axis.reset();
  if (cell.with_gradient) {
    differentiate(draft, result);
  } else if (draft.can().into.contains(cell.op) && cell.layout != Layout::dense &&
             draft.dice().chance(0.2)) {
    // An op may have just one large cell that is strided, so the plain step stays.
    put_into_a_tensor(draft, is_large(cell) ? step_in(draft, cell) : result);
  }
}

/// Each thread keeps the latest plan, which has thousands of cells.
template <sweep::Plan Plan>
const std::vector<Cell>& cells_of(const Capabilities& can, std::optional<Index> turn) {
  thread_local std::pair<OpSet, Index> key;
  thread_local std::vector<Cell> cells;
  if (const std::pair now(can.ops(), turn.value_or(key.second)); now != key) {
    key = now;
    cells = Plan(can, now.second);
  }
  return cells;
}

template <sweep::Plan Plan>
void planned(Draft& draft) {
  draw_cell(draft, cells_of<Plan>(draft.can(), draft.turn)[draft.cell]);
}

template <sweep::Plan Plan>
Index cells_in(const Capabilities& can) {
  return std::ssize(cells_of<Plan>(can, std::nullopt));
}

// All three extents at once: mostly up to a few tiles of 16, and in some cells past 128 or 256.
constexpr Index matmul_cells = 160, tiled_cells = 16;

Index matmul_cells_of(const Capabilities& can) { return can.has(Op::matmul) ? matmul_cells : 0; }

/// The instructions that only a large product uses may flush subnormals.
void product_of_subnormals(Draft& draft) {
  const std::vector<DType> dtypes = (draft.can().dtypes(Op::matmul) & float_dtypes).members();
  if (dtypes.empty()) throw Unsupported("it has no matmul of floats");
  const DType dtype = dtypes[draft.cell % dtypes.size()];
  draft.odds.view = 0;
  const auto operand = [&](Real unit) {
    return draft.operand_with(dtype, {33, 33}, [&] {
      return unit * static_cast<Real>(draft.value_dice().between(1, 7));
    });
  };
  const Value tiny = operand(info(dtype).smallest_normal / 8);
  draft.take({.op = Op::matmul}, {tiny, operand(16)});
}

void matrix_products(Draft& draft) {
  if (draft.cell >= matmul_cells - float_dtypes.size()) {
    product_of_subnormals(draft);
    return;
  }
  Dice& dice = draft.dice();
  const bool tiled = draft.cell < tiled_cells;
  const Cell cell{.op = Op::matmul, .extent = sweep::tile, .with_gradient = draft.cell % 16 == 15};
  set_odds(draft, cell);
  if (tiled || dice.chance(0.7)) draft.regime = Regime::exact;
  const auto extent = [&] {
    if (!tiled) return dice.between(5, draft.regime == Regime::exact ? 70 : 34);
    return (draft.cell < 2 ? 2 * sweep::tile : sweep::tile) + 1 + (2 * dice.below(20));
  };
  const Index rows = extent(), inner = extent(), columns = extent();
  const auto layout = [&](Index bit) {
    const bool transposes = (draft.cell & bit) != 0 && draft.attempt < tries_at_a_layout;
    return transposes ? Layout::transposed : Layout::dense;
  };
  std::array<Shape, 2> shapes{{{rows, inner}, {inner, columns}}};
  for (Shape& shape : shapes) {
    if (!tiled && draft.attempt == 0 && dice.chance(0.2)) shape.insert(shape.begin(), 2);
  }
  const Value result = multiplied(draft, dtype_for(draft, cell), shapes, {layout(1), layout(2)});
  if (cell.with_gradient) differentiate(draft, result);
}

// clang-format off
constexpr auto properties = std::to_array<Property>({
    {.name = "sizes/edges", .description = "each op at extents around the powers of two, up to 1,025",
     .default_cases = large_cases, .draw = planned<sweep::at_edges>, .cells = cells_in<sweep::at_edges>},
    {.name = "sizes/threads", .description = "each op past 65,536 elements: one long axis, two, and strided",
     .default_cases = large_cases, .draw = planned<sweep::past_threads>, .cells = cells_in<sweep::past_threads>},
    {.name = "sizes/million", .description = "the commonest ops past a million elements",
     .default_cases = large_cases, .draw = planned<sweep::past_a_million>, .cells = cells_in<sweep::past_a_million>},
    {.name = "sizes/matmul", .description = "all three extents past a tile, with transposed operands",
     .default_cases = large_cases, .draw = matrix_products, .cells = matmul_cells_of},
    {.name = "sizes/gradients", .description = "the derivative of each op along a long axis",
     .default_cases = large_cases, .draw = planned<sweep::of_gradients>, .cells = cells_in<sweep::of_gradients>},
});
// clang-format on

}  // namespace

std::span<const Property> sizes_suite() { return properties; }

}  // namespace tensorcheck
