// The norms: over the last axis, over groups of channels, and over the batch. Rule N1.

#include <numeric>

#include "reference/ops/notation.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

/// A norm's operands, in shapes in which they broadcast, and the axes of its statistics.
struct Norm {
  Norm(Args operands, const Shape& shape, const Shape& of_weights, Axes over)
      : x(reshape(operands[0], shape)),
        axes(std::move(over)),
        count(static_cast<double>(lane_length(shape, axes))) {
    for (const Value& each : operands.subspan(1)) weights.push_back(reshape(each, of_weights));
  }

  [[nodiscard]] bool centres() const { return weights.size() > 1; }
  [[nodiscard]] bool has_statistics() const { return weights.size() > 2; }

  Value x;
  std::vector<Value> weights;  ///< The weight, and perhaps a bias, and a mean and a variance.
  Axes axes;
  double count;
};

void check_weights(Args x, Index features) {
  for (const Value& each : x.subspan(1)) {
    if (each.shape() == Shape{features}) continue;
    if (try_broadcast(each.shape(), x[0].shape()) || try_broadcast(each.shape(), {features}))
      throw Unspecified("a weight is not one for each feature");
    throw Refusal(rule::layer,
                  format_list(each.shape()) + " is no weight for " + format_list(x[0].shape()));
  }
}

Norm over_features(S /*unused*/, Args x) {
  if (x[0].rank() == 0) throw Unspecified("a 0-d tensor is normalised");
  check_weights(x, x[0].shape().back());
  return {x, x[0].shape(), x[1].shape(), {x[0].rank() - 1}};
}

/// The batch, the channels, and all further axes as one.
Shape by_channel(Args x) {
  if (x[0].rank() < 2) throw Unspecified("a norm's operand has no channels");
  const Shape& shape = x[0].shape();
  if (x[0].tensor().size() == 0 && element_count({shape.begin() + 1, shape.end()}) == 0)
    throw Unspecified("an example has no elements");
  check_weights(x, shape[1]);
  return {shape[0], shape[1], element_count({shape.begin() + 2, shape.end()})};
}

Norm over_groups(S step, Args x) {
  const Shape shape = by_channel(x);
  const Index groups = step.integer("groups");
  if (groups < 1 || shape[1] % groups != 0)
    throw Refusal(rule::layer, "the groups do not divide the channels");
  return {
      x, {shape[0], groups, shape[1] / groups, shape[2]}, {groups, shape[1] / groups, 1}, {2, 3}};
}

Norm over_batch(S /*unused*/, Args x) {
  if (x.size() != 3 && x.size() != 5) throw Unspecified("statistics are a mean and a variance");
  for (const Value& statistic : x.subspan(3)) {
    if (statistic.tensor().has_gradient) throw Unspecified("given statistics have a gradient");
  }
  const Shape shape = by_channel(x);
  return {x, shape, {shape[1], 1}, {0, 2}};
}

Value scaled(const Value& x, const Value& mean_square, const Value& weight, double epsilon) {
  const Value padded = mean_square + epsilon;
  return any_of({[&] { return (x / sqrt(padded)) * weight; },
                 [&] { return product(x, of(Op::rsqrt, padded), weight); }});
}

/// A library may take `x * factor + (bias - centre * factor)`, with one factor for each channel.
/// Both products then have that factor's error, which cancels, and a rounding each, which does not.
Value with_error_of_folding(const Value& y, const Norm& n, const Value& centre,
                            const Value& padded) {
  if (keeps_its_steps(y)) return y;
  const Arithmetic in = y.engine->arithmetic(y.dtype());
  const auto widened = [in]<class B>(const B& each, const B& size, const B& factor) {
    const auto product = size.magnitude() * factor.magnitude();
    const B rounded{each.mid, each.radius + in.rounding_error(product)};
    const B in_range = select(each.is_finite(), rounded, each);
    return select(product < limits_of(in.dtype).highest || each.is_nan(), in_range, B::undecided());
  };
  const Value size = abs(n.x) + abs(centre), factor = n.weights[0] * of(Op::rsqrt, padded);
  return y.engine->hold(mapped(y.dtype(), widened, y.tensor(), size.tensor(), factor.tensor()));
}

Value normalised(const Norm& n, double epsilon, bool may_fold) {
  if (!n.centres()) return scaled(n.x, mean(n.x * n.x, n.axes, true), n.weights[0], epsilon);
  const Value centre = n.has_statistics() ? n.weights[2] : mean(n.x, n.axes, true);
  const Value centred = n.x - centre;
  // Both give the same balls. But a derivative goes back through each use of the mean by itself.
  const auto own_spread = [&] {
    return keeps_its_steps(n.x) ? variance(n.x, n.axes, n.count)
                                : sum(centred * centred, n.axes, true) / n.count;
  };
  const Value spread = n.has_statistics() ? n.weights[3] : own_spread();
  const Value y = scaled(centred, spread, n.weights[0], epsilon) + n.weights[1];
  return may_fold ? with_error_of_folding(y, n, centre, spread + epsilon) : y;
}

/// As fused kernels have it: a multiple of the gradient, one of x, and a constant if it centres.
/// They come from the cube of the scale, and from sums that are not centred.
Value fused_gradient(const Norm& n, const Value& g, std::size_t wrt, double epsilon) {
  const Value &x = n.x, &weight = n.weights[0];
  if (wrt == 2) return sum_to_shape(g, weight.shape());
  Value centre = n.has_statistics() ? n.weights[2] : mean(x, n.axes, true);
  if (!n.centres()) centre = filled_like(centre, 0);
  const auto own_spread = [&] {
    return n.centres() ? variance(x, n.axes, n.count) : mean(x * x, n.axes, true);
  };
  const Value scale = of(Op::rsqrt, (n.has_statistics() ? n.weights[3] : own_spread()) + epsilon);
  if (wrt == 1) return sum_to_shape(g * ((x * scale) - (centre * scale)), weight.shape());
  if (n.has_statistics()) return product(g, weight, scale);
  const Value total = sum(g * weight, n.axes, true);
  const Value moment = sum(product(g, weight, x), n.axes, true);
  const Value of_x = ((total * centre) - moment) * (scale * scale * scale) / n.count;
  const Value linear = product(g, weight, scale) + (of_x * x);
  return n.centres() ? linear - (of_x * centre) - (total * scale / n.count) : linear;
}

template <Norm (*Arrange)(S, Args)>
Defined norm_form(Family family) {
  const auto body = [](S step, Args x) {
    const Norm n = Arrange(step, x);
    if (n.x.tensor().size() == 0) return x[0];
    return reshape(normalised(n, step.epsilon, family_of(step.op) == Family::channel_norm),
                   x[0].shape());
  };
  const auto vjp = [](D d) {
    if (d.wrt > 2) throw Unspecified("given statistics have a gradient");
    if (d.g.tensor().size() == 0) return filled_like(d.x[d.wrt], 0);
    const Norm n = Arrange(*d.step, d.x);
    return reshape(fused_gradient(n, reshape(d.g, n.x.shape()), d.wrt, d.step->epsilon),
                   d.x[d.wrt].shape());
  };
  return {.family = family, .body = body, .usual_vjp = vjp, .is_open = true};
}

Labels labels_of_channels(S /*unused*/, std::span<const Index> ranks) {
  List all(ranks[0]);
  std::iota(all.begin(), all.end(), 0);
  Labels labels{std::vector(ranks.size(), List{1}), all};
  labels.operands[0] = all;
  return labels;
}

Schema norm(std::vector<Operand> operands, Index least_rank, std::vector<Attribute> more = {}) {
  more.push_back(attribute::number("epsilon", 1e-5, {1e-5, 1e-5, 1e-6, 1e-3, 0.25}));
  return {.operands = std::move(operands),
          .attributes = std::move(more),
          .dtypes = float_dtypes,
          .least_rank = least_rank};
}

}  // namespace

// clang-format off
void define_norms(OpTable& ops) {
  const Operand x = tensor("x"), weight = tensor("weight", Domain::moderate), bias = tensor("bias", Domain::moderate);
  const Operand statistics{.name = "statistics", .domain = Domain::positive, .count = Operand::Count::any};
  using enum Family;

  ops.define(Op::layer_norm, norm({x, weight, bias}, 1), norm_form<over_features>(normalisation));
  ops.define(Op::rms_norm,   norm({x, weight}, 1),       norm_form<over_features>(normalisation));

  ops.define(Op::batch_norm, norm({x, weight, bias, statistics}, 2), norm_form<over_batch>(channel_norm),
      {.labels = labels_of_channels});
  ops.define(Op::group_norm, norm({x, weight, bias}, 2, {attribute::of(Role::groups)}), norm_form<over_groups>(channel_norm),
      {.labels = labels_of_channels});
}
// clang-format on

}  // namespace tensorcheck
