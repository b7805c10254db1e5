// Convolutions and their transposes: a matmul of the weight with each window. Rule C1.

#include <numeric>

#include "reference/ops/windows.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

/// With the first two axes swapped within each group: [g * a, b, ...] gives [g * b, a, ...].
Value swapped_in_groups(const Value& x, Index groups) {
  Shape shape = x.shape();
  const Index first = shape[0] / groups, second = shape[1];
  const Index rest = element_count({shape.begin() + 2, shape.end()});
  shape[0] = groups * second, shape[1] = first;
  return reshape(permute_dims(reshape(x, {groups, first, second, rest}), {0, 2, 1, 3}), shape);
}

/// The error of an algorithm, in proportion to the largest element of an image and to the size of
/// the weights. docs/internals/bounds.md has the reasons for these numbers.
struct AlgorithmError {
  AlgorithmError(const Arithmetic& in, std::span<const Slide> slides)
      : transforms(in.in(std::max(in.dtype, DType::float32))),
        growth(in.sample ? 3 * std::pow(4, slides.size()) : 4 * std::pow(16, slides.size())) {
    Index taps = 1;
    for (const Slide& each : slides) taps *= each.taps;
    if (slides[0].is_transposed) of_storing = in.added_up(taps) * info(in.dtype).unit_roundoff;
  }

  Ball operator()(const Ball& largest, const Ball& of_weights) const {
    const Real scale = largest.magnitude() * of_weights.magnitude();
    if (!(growth * scale < info(transforms.dtype).highest)) return Ball::undecided();
    return {0, transforms.rounding_error(scale, growth) + (of_storing * scale)};
  }

  Arithmetic transforms;  ///< Those are taken in float32 at least.
  double growth;
  Real of_storing = 0;  ///< A transposed convolution may add its taps one by one into the result.
};

/// Winograd's algorithms and the FFT mix the elements of a whole tile or image before they
/// multiply. So a result errs by the size of all of those, whatever its own window holds.
Value with_error_of_algorithm(const Value& y, const Value& x, const Value& weights,
                              std::span<const Slide> slides) {
  if (y.tensor().size() == 0) return y;
  const Arithmetic in = y.engine->arithmetic(y.dtype());
  const Value images = reshape(x, {y.shape()[0], y.shape()[1], 1, -1});
  const Value largest = max(abs(images), Axes{3}, true);
  const Value wide = abs(astype(weights, DType::float64));
  const Value size = in.sample ? sqrt(sum(wide * wide, Axes{2}, true)) : sum(wide, Axes{2}, true);
  return y + y.engine->hold(
                 mapped(y.dtype(), AlgorithmError(in, slides), largest.tensor(), size.tensor()));
}

/// Those algorithms spread a NaN or an infinity further than its windows, and make NaN of either.
/// All that is certain is that a NaN in the operand reaches each of its windows.
Value with_special_values_spread(const Value& y, const Value& direct, Args x) {
  const auto is_finite = [](const Value& each) { return all_finite(each.tensor()); };
  if (std::ranges::all_of(x.first(2), is_finite)) return y;
  const auto is_no_infinity = [](const auto& each) { return !num::is_infinite(each.mid); };
  if (!is_finite(x[1]) || !all_elements(x[0].tensor(), is_no_infinity)) return left_undecided(y);
  return adjusted(
      direct, []<class B>(const B& each) { return select(each.is_nan(), each, B::undecided()); });
}

/// The weight has the result's channels first.
Value convolved(Args x, const Value& weight, Index groups, std::span<const Slide> slides) {
  const Index batch = x[0].shape()[0], channels = weight.shape()[0];
  const Shape shape = with_windows(batch, channels, slides);
  const Array places = places_in_windows(slides, true);
  const Index terms = weight.shape()[1] * places.shape[0], windows = places.shape[1];
  const Value columns = reshape(in_windows(x[0], places, 0), {batch, groups, terms, windows});
  const Value rows = reshape(weight, {groups, channels / groups, terms});
  const Value direct = matmul(rows, columns);
  Value y =
      with_special_values_spread(with_error_of_algorithm(direct, x[0], rows, slides), direct, x);
  if (x.size() > 2) {
    // The sum may start from the bias, which then takes part in each of its roundings.
    const Value bias = reshape(x[2], {groups, channels / groups, 1});
    const Arithmetic in = y.engine->arithmetic(y.dtype()).accumulator();
    const Ball about_one{1, in.rounding_error<Real>(1, in.added_up(terms))};
    y = y + (bias * y.engine->hold(Tensor::scalar(y.dtype(), about_one)));
  }
  return reshape(y, shape);
}

void check_channels(S step, Args x, Index given, Index wanted, Index results) {
  const Index groups = step.integer("groups");
  if (x[1].tensor().size() == 0) throw Unspecified("a weight has no elements");
  if (x[1].shape()[0] % groups != 0 || given != wanted) {
    throw Refusal(rule::window, format_list(x[1].shape()) + " is no weight for " +
                                    format_list(x[0].shape()) + " in " + std::to_string(groups) +
                                    " groups");
  }
  if (x.size() < 3 || x[2].shape() == Shape{results}) return;
  if (x[2].rank() != 1 || x[2].shape()[0] <= 1)
    throw Unspecified("a bias is not one for each channel");
  throw Refusal(rule::window, format_list(x[2].shape()) + " is no bias for the result");
}

std::vector<Slide> slides_of_weight(S step, Args x) {
  const Index groups = step.integer("groups");
  if (groups < 1 || groups > limits::tensor_elements)
    throw Refusal(rule::window, "there is no such number of groups");
  const Shape& weight = x[1].shape();
  return slides_of(step, x[0].shape(),
                   {weight.begin() + std::min<Index>(x[1].rank(), 2), weight.end()});
}

Value convolution(S step, Args x) {
  std::vector<Slide> slides = slides_of_weight(step, x);
  const Index groups = step.integer("groups");
  for (Slide& each : slides) {
    const Index room = each.extent + (2 * each.padding) - each.span();
    each.windows = room < 0 ? 0 : (room / each.stride) + 1;
  }
  with_windows(0, 0, slides);
  check_channels(step, x, x[0].shape()[1], x[1].shape()[1] * groups, x[1].shape()[0]);
  return convolved(x, x[1], groups, slides);
}

Value transposed_convolution(S step, Args x) {
  std::vector<Slide> slides = slides_of_weight(step, x);
  const Index groups = step.integer("groups");
  const List more = step.list("output_padding");
  for (auto extra = more.begin(); Slide& each : slides) {
    if (*extra >= std::max(each.stride, each.dilation))
      throw Unspecified("an output padding is as large as the stride and the dilation");
    each.is_transposed = true;
    each.windows = ((each.extent - 1) * each.stride) + each.span() - (2 * each.padding) + *extra++;
  }
  with_windows(0, 0, slides);
  check_channels(step, x, x[0].shape()[1], x[1].shape()[0], x[1].shape()[1] * groups);
  return convolved(x, swapped_in_groups(x[1], groups), groups, slides);
}

/// The op with so many further axes.
Op convolution_op(Index axes) { return std::array{Op::conv1d, Op::conv2d, Op::conv3d}[axes - 1]; }
Op transposed_op(Index axes) {
  return std::array{Op::conv_transpose1d, Op::conv_transpose2d, Op::conv_transpose3d}[axes - 1];
}

Step window_step(Op op, S like) {
  Step step{.op = op, .attributes = {{"groups", like.integer("groups")}}};
  for (const char* key : {"stride", "padding", "dilation"}) step.attributes[key] = like.list(key);
  return step;
}

/// The first so many elements of each axis after the first two.
Value cropped(const Value& x, const Shape& shape) {
  std::vector<Subscript> at(2);
  for (const Index extent : std::span(shape).subspan(2)) at.push_back(Subscript::slice(0, extent));
  return std::ranges::equal(std::span(x.shape()).subspan(2), std::span(shape).subspan(2))
             ? x
             : subscript(x, at);
}

/// It is a convolution too: of the operand, with the gradient as its weight, and with the batch in
/// place of the channels. A library may also add up the examples one by one in the stored result.
Value weight_gradient(S forward, const Value& x, const Value& g, const Shape& shape) {
  const Index batch = x.shape()[0], groups = forward.integer("groups");
  if (batch == 0) return g.engine->filled(g.dtype(), shape, 0);
  Step step = window_step(convolution_op(x.rank() - 2), forward);
  std::swap(step.attributes["stride"], step.attributes["dilation"]);
  // With each example as further groups, the result has a part for each.
  const auto in_parts = [&](Index parts) {
    const Index all = parts * groups;
    step.attributes["groups"] = all;
    const auto regrouped = [&](const Value& each, bool channels_first) {
      const Shape& own = each.shape();
      Shape result{own[1] / groups, batch * groups};
      if (channels_first) result = {parts * own[1], batch / parts};
      result.insert(result.end(), own.begin() + 2, own.end());
      const Value split = reshape(each, {parts, batch / parts, groups, own[1] / groups,
                                         element_count({own.begin() + 2, own.end()})});
      return reshape(
          permute_dims(split, channels_first ? Axes{0, 2, 3, 1, 4} : Axes{3, 0, 2, 1, 4}), result);
    };
    const Value whole = call(step, {regrouped(x, false), regrouped(g, true)});
    Shape by_part = shape;
    by_part.insert(by_part.begin(), parts);
    return reshape(swapped_in_groups(cropped(whole, shape), 1), by_part);
  };
  const auto at_once = [&] { return reshape(in_parts(1), shape); };
  if (!is_half(g.dtype()) || batch == 1) return at_once();
  return any_of({at_once, [&] { return stored_total(in_parts(batch)); }});
}

Value bias_gradient(const Value& g) {
  Axes others(g.rank() - 1);
  std::iota(others.begin(), others.end(), 1);
  others[0] = 0;
  const auto by_example = [&] {
    return stored_total(sum(g, Axes(others.begin() + 1, others.end())));
  };
  return any_of({[&] { return sum(g, others); }, by_example});
}

Value convolution_vjp(D d) {
  if (d.wrt == 2) return bias_gradient(d.g);
  if (d.wrt == 1) return weight_gradient(*d.step, d.x[0], d.g, d.x[1].shape());
  // The elements past the last window are the transpose's output padding.
  List unused;
  for (const Slide& each : slides_of_weight(*d.step, d.x))
    unused.push_back((each.extent + (2 * each.padding) - each.span()) % each.stride);
  Step back = window_step(transposed_op(std::ssize(unused)), *d.step);
  back.attributes["output_padding"] = unused;
  return call(back, {d.g, d.x[1]});
}

Value transposed_vjp(D d) {
  if (d.wrt == 2) return bias_gradient(d.g);
  const Step forward = window_step(convolution_op(d.g.rank() - 2), *d.step);
  if (d.wrt == 0) return cropped(call(forward, {d.g, d.x[1]}), d.x[0].shape());
  return weight_gradient(forward, d.g, d.x[0], d.x[1].shape());
}

Schema convolving(Index axes, bool is_transposed) {
  using attribute::for_each_of;
  std::vector attributes{for_each_of(axes, "stride", 1, 3), for_each_of(axes, "padding", 0, 2),
                         for_each_of(axes, "dilation", 1, 3), attribute::of(Role::groups)};
  if (is_transposed) attributes.push_back(for_each_of(axes, "output_padding", 0, 2));
  const Operand bias{.name = "bias", .domain = Domain::moderate, .count = Operand::Count::optional};
  return over_windows(
      axes, {tensor("x", Domain::moderate), tensor("weight", Domain::moderate), bias}, attributes);
}

}  // namespace

// clang-format off
void define_convolutions(OpTable& ops) {
  const Defined forward{.family = Family::convolution, .body = convolution, .usual_vjp = convolution_vjp, .body_has_vjp = false};
  const Defined transposed{.family = Family::convolution, .body = transposed_convolution, .usual_vjp = transposed_vjp, .body_has_vjp = false};
  const Traits traits{.labels = labels_of_windows};

  ops.define(Op::conv1d, convolving(1, false), forward, traits);
  ops.define(Op::conv2d, convolving(2, false), forward, traits);
  ops.define(Op::conv3d, convolving(3, false), forward, traits);
  ops.define(Op::conv_transpose1d, convolving(1, true), transposed, traits);
  ops.define(Op::conv_transpose2d, convolving(2, true), transposed, traits);
  ops.define(Op::conv_transpose3d, convolving(3, true), transposed, traits);
}
// clang-format on

}  // namespace tensorcheck
