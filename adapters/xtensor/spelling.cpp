#include "adapters/xtensor/spelling.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "adapters/cpp_source/text.hpp"

namespace tensorcheck::xtensor::spelling {
namespace {

using namespace cpp_source;

std::string range(const Subscript& slice) {
  const auto bound = [](std::optional<Index> value) {
    return value ? literal(DType::int64, *value) : "xt::placeholders::_";
  };
  if (!slice.start && !slice.stop && !slice.step) return "xt::all()";
  return fmt::format("xt::range({}, {}{})", bound(slice.start), bound(slice.stop),
                     slice.step ? ", " + bound(slice.step) : "");
}

std::string slices(const std::vector<Subscript>& at) {
  std::vector<std::string> items;
  for (const Subscript& each : at) {
    switch (each.type) {
      case Subscript::Type::integer: items.push_back(std::to_string(each.position)); break;
      case Subscript::Type::slice: items.push_back(range(each)); break;
      case Subscript::Type::tensor: throw Unsupported("a view takes no index tensor");
      case Subscript::Type::new_axis: items.emplace_back("xt::newaxis()"); break;
      case Subscript::Type::ellipsis: items.emplace_back("xt::ellipsis()");
    }
  }
  return braced(items);
}

std::string extents(const Shape& shape, const std::string& name) {
  std::vector<std::string> items;
  for (const Index extent : shape) {
    items.push_back(extent < 0 && !infers_extents
                        ? fmt::format("std::int64_t({}.size() / {})", name, -element_count(shape))
                        : std::to_string(extent));
  }
  return "std::vector<std::int64_t>" + braced(items);
}

std::string widths_of(const Step& step) {
  std::vector<std::string> pairs;
  for (auto pair = step.widths.begin(); pair != step.widths.end(); pair += 2)
    pairs.push_back(braced(Shape(pair, pair + 2)));
  return "std::vector<Shape>" + braced(pairs);
}

}  // namespace

std::string element_type(DType dtype) {
  if (dtype == DType::boolean) return "bool";
  if (is_float(dtype)) return dtype == DType::float32 ? "float" : "double";
  return fmt::format("std::{}_t", name_of(dtype));
}

std::string scalar(DType dtype, Real value) {
  if (is_float(dtype)) value = round_to(dtype, value);
  const std::string digits = typed_literal(dtype, value);
  if (dtype == DType::float32) return std::isfinite(value) ? digits + "f" : digits;
  const bool has_the_type = dtype == DType::boolean ||
                            (dtype == DType::float64 && std::isfinite(value)) ||
                            (dtype == DType::int32 && value != info(dtype).lowest);
  return has_the_type ? digits : fmt::format("{}({})", element_type(dtype), digits);
}

std::vector<std::string> input(const std::string& name, const Input& input) {
  const Array& array = input.data;
  const std::string type = fmt::format(
      "xt::xarray<{}{}>", element_type(array.dtype),
      has_hint(input.hints, "layout", "column_major") ? ", xt::layout_type::column_major" : "");
  if (array.shape.size() == 1 && array.values.size() > 1 && !is_uniform(array) &&
      !has_long_runs(array))
    return {fmt::format("{} {} = {};", type, name, braced_values(array))};
  std::vector<std::string> statements{
      fmt::format("auto {} = {}::from_shape(Shape{});", name, type, braced(array.shape))};
  if (is_uniform(array)) {
    statements.push_back(fmt::format("{}.fill({});", name, scalar(array.dtype, array.values[0])));
  } else if (!array.values.empty()) {
    statements.push_back(fmt::format("std::ranges::copy({}, {}.begin());",
                                     values_source(array, element_type(array.dtype)), name));
  }
  return statements;
}

const Kernel& kernel_for(const Step& step, DType dtype) {
  const Kernel* own = find_kernel(step, dtype);
  // Or else it takes a result whose width is not known.
  if (own == nullptr) own = find_kernel(step, is_float(dtype) ? DType::float64 : DType::int32);
  if (own == nullptr) throw Unsupported("it is not compiled for this dtype");
  return *own;
}

std::string expression(const Step& step, DType dtype, const std::vector<std::string>& operands,
                       const Leading& leading) {
  if (operands.size() > most_joined && family_of(step.op) == Family::join) {
    const auto rest = operands.begin() + most_joined;
    std::vector<std::string> fewer{
        "evaluated(" + expression(step, dtype, {operands.begin(), rest}, leading) + ")"};
    fewer.insert(fewer.end(), rest, operands.end());
    return expression(step, dtype, fewer, leading);
  }
  // A position before the first axis wraps around, as it does in the adapter.
  const auto position = [](Index axis, std::size_t count) {
    const auto place = static_cast<Index>(from_front(axis, count));
    return place < 0 ? fmt::format("std::size_t({})", place) : std::to_string(place);
  };
  Axes all(leading.rank);
  std::iota(all.begin(), all.end(), 0);
  std::vector<std::string> order;
  for (const Index axis : step.axes.value_or(all)) order.push_back(position(axis, leading.rank));
  const bool immediate = leading.is_container && has_hint(step.hints, "evaluation", "immediate");

  Holes holes = operand_holes(operands);
  holes.insert(
      {{"To", element_type(step.dtype)},
       {"axes", family_of(step.op) == Family::view ? "Shape" + braced(order)
                                                   : "Axes" + braced(step.axes.value_or(all))},
       {"options",
        fmt::format("{}xt::evaluation_strategy::{}", step.keepdims ? "xt::keep_dims | " : "",
                    immediate ? "immediate" : "lazy")},
       {"axis", position(step.axis, axis_count(step, leading.rank))},
       {"shape", extents(step.shape, leading.name)},
       {"signed_axis", std::to_string(signed_axis_of(step))},
       {"repetitions", "Shape" + braced(step.repetitions)},
       {"widths", widths_of(step)},
       {"slices", has_key(step) ? "" : slices(step.at)}});
  holes.merge(attribute_holes(step));
  return filled(kernel_for(step, dtype).source, holes);
}

}  // namespace tensorcheck::xtensor::spelling
