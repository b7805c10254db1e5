#include "properties/sweep/coverage.hpp"

#include <set>

#include "properties/sweep/operands.hpp"

namespace tensorcheck::sweep {
namespace {

using Classes = std::set<std::string>;

/// From this extent on, an axis counts as long, and a layout as met at a size.
constexpr Index long_extent = 31;

const std::string past_threaded = "past 65,536", past_million = "past a million",
                  two_long = "two long axes", strided_past_threaded = "strided past 65,536",
                  tiled = "three extents past 128", tiled_transposed = "transposed past 128";

std::string extent_class(Index extent) { return "extent " + std::to_string(extent); }
std::string layout_class(Layout layout) { return std::string(name_of(layout)) + " operand"; }

Layout layout_of(const Tensor& x) {
  if (x.is_contiguous()) return Layout::dense;
  std::vector<Index> strides;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (x.shape[axis] > 1) strides.push_back(x.strides[axis]);
  }
  if (std::ranges::count(strides, 0) > 0) return Layout::broadcast;
  if (std::ranges::min(strides) < 0) return Layout::reversed;
  if (!std::ranges::is_sorted(strides, std::greater())) return Layout::transposed;
  return x.offset > 0 && strides.back() == 1 ? Layout::padded : Layout::stepped;
}

/// Where a library's views are copies, it is the step that made the operand that tells.
Layout layout_made_by(const Step& view) {
  const Schema& op = schema_of(view.op);
  if (op.has(Role::permutation)) return Layout::transposed;
  if (op.has(Role::broadcast_shape)) return Layout::broadcast;
  for (const Subscript& each : view.at) {
    if (each.step.value_or(1) != 1) return *each.step < 0 ? Layout::reversed : Layout::stepped;
  }
  return op.has(Role::subscripts) ? Layout::padded : Layout::dense;
}

Classes size_classes(const Shape& shape) {
  Classes classes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::binary_search(edges, shape[axis])) classes.insert(extent_class(shape[axis]));
    if (shape[axis] < long_extent || shape.size() == 1) continue;
    if (axis == 0) classes.insert("first axis");
    if (axis > 0) classes.insert(axis + 1 == shape.size() ? "last axis" : "middle axis");
  }
  if (std::ranges::count_if(shape, [](Index extent) { return extent > tile; }) > 1)
    classes.insert(two_long);
  if (element_count(shape) > threaded) classes.insert(past_threaded);
  if (element_count(shape) > million) classes.insert(past_million);
  return classes;
}

bool is_tiled(const Step& step, const Tensors& tensors) {
  return every::contraction.contains(step.op) &&
         std::ranges::all_of(step.args, [&](const Arg& arg) {
           const Shape& shape = tensors[arg.tensor].shape;
           return shape.size() > 1 && std::min(shape.back(), shape.end()[-2]) > tile;
         });
}

void add_operand(const Step& step, const Tensors& tensors, const Shape& shape, Layout layout,
                 std::map<std::string, Classes>& met) {
  Classes& of_op = met[std::string(name_of(step.op))];
  Classes sizes = size_classes(shape);
  if (sizes.empty()) return;
  met[layout_class(layout)].insert(sizes.begin(), sizes.end());
  if (layout != Layout::dense && sizes.contains(past_threaded)) of_op.insert(strided_past_threaded);
  if (is_tiled(step, tensors))
    of_op.insert(layout == Layout::transposed ? tiled_transposed : tiled);
  of_op.insert(layout_class(layout));
  of_op.merge(sizes);
}

}  // namespace

Coverage wanted_of(const Declaration& backend) {
  const Capabilities& can = backend.capabilities;
  std::map<std::string, Index> sizes{
      {"first axis", 0}, {"last axis", 0}, {two_long, 0}, {past_threaded, 0}};
  for (const Index extent : edges) sizes[extent_class(extent)] = 0;
  if (can.max_rank > 2) sizes["middle axis"] = 0;

  Coverage wanted;
  const std::vector<Layout> layouts = layouts_of(backend).members();
  for (const Op op : swept_ops(can).members()) {
    auto& row = wanted[std::string(name_of(op))] = sizes;
    for (const Layout layout : layouts) {
      wanted[layout_class(layout)] = sizes;
      if (layout != Layout::dense) row[strided_past_threaded] = 0;
      if (layout != Layout::broadcast || !every::write.contains(op)) row[layout_class(layout)] = 0;
    }
    if (commonest_ops(can).contains(op)) row[past_million] = 0;
    if (every::contraction.contains(op)) row[tiled] = row[tiled_transposed] = 0;
  }
  return wanted;
}

void count_cells(const Trial& trial, Coverage& coverage) {
  const auto* program = std::get_if<Program>(&trial.content);
  if (program == nullptr) return;
  const Tensors& tensors = trial.expected.tensors;
  std::map<std::string, Classes> met;
  for (const Step& given : program->steps) {
    const Step step = without_into(given);
    for (const Arg& arg : step.args) {
      if (arg.is_scalar()) continue;
      const Tensor& x = tensors[arg.tensor];
      const Step* made = program->producer(arg.tensor);
      const bool copied = made != nullptr && is_view(*made) && !x.is_view;
      add_operand(step, tensors, x.shape, copied ? layout_made_by(*made) : layout_of(x), met);
    }
    if (every::contraction.contains(step.op) && tensors[step.out].storage)
      met[std::string(name_of(step.op))].merge(size_classes(tensors[step.out].shape));
  }
  for (const auto& [row, classes] : met) {
    for (const std::string& each : classes) ++coverage[row][each];
  }
}

}  // namespace tensorcheck::sweep
