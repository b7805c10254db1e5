// einsum, and vecdot and tensordot as equations of it. Each comes down to one matmul. Rule M2.

#include <numeric>

#include "reference/ops/notation.hpp"

namespace tensorcheck {
namespace {

using namespace entries;

using Ranks = std::span<const Index>;

bool has_label(const List& labels, Index label) { return std::ranges::count(labels, label) > 0; }

/// Axes that broadcast have negative labels, counted from the last.
List broadcasting_labels(Index count) {
  List labels(count);
  std::iota(labels.begin(), labels.end(), -count);
  return labels;
}

Labels labels_of_einsum(S step, Ranks ranks) {
  const auto labels =
      with_ellipsis_spread(parse_equation(step.text("equation"), ranks.size()), ranks);
  if (!labels) throw Refusal(rule::tensor_product, "the equation does not fit the operands' axes");
  for (const List& term : labels->operands) {
    // NumPy refuses that, and PyTorch sums over them.
    if (!term.empty() && std::ranges::min(term) < 0 && !has_label(labels->result, -1))
      throw Unspecified("the result has no ellipsis for the axes of an operand's");
  }
  return *labels;
}

Labels labels_of_vecdot(S step, Ranks ranks) {
  const Index rank = std::min(ranks[0], ranks[1]);
  if (step.axis >= 0 && ranks[0] != ranks[1])
    throw Unspecified("an axis is counted from the front of operands of two ranks");
  if (step.axis < -rank && step.axis >= -std::max(ranks[0], ranks[1]))
    throw Unspecified("only one operand has the axis");
  const Index summed = resolve_axis(step.axis, rank, rule::bad_axes) - rank;
  Labels labels{{broadcasting_labels(ranks[0]), broadcasting_labels(ranks[1])},
                broadcasting_labels(std::max(ranks[0], ranks[1]))};
  for (List& term : labels.operands) std::ranges::replace(term, summed, 0);
  std::erase(labels.result, summed);
  return labels;
}

Labels labels_of_tensordot(S step, Ranks ranks) {
  const List left = step.list("left_axes"), right = step.list("right_axes");
  if (left.size() != right.size()) throw Refusal(rule::tensor_product, "the axes are not pairs");
  Labels labels{{List(ranks[0]), List(ranks[1])}, List(ranks[0] + ranks[1])};
  std::iota(labels.result.begin(), labels.result.end(), 0);
  std::iota(labels.operands[0].begin(), labels.operands[0].end(), 0);
  std::iota(labels.operands[1].begin(), labels.operands[1].end(), ranks[0]);
  for (std::size_t i = 0; i < left.size(); ++i) {
    const Index own = resolve_axis(left[i], ranks[0], rule::bad_axes);
    const Index other = resolve_axis(right[i], ranks[1], rule::bad_axes);
    if (std::erase(labels.result, own) + std::erase(labels.result, ranks[0] + other) != 2)
      throw Refusal(rule::bad_axes, "an axis is repeated");
    labels.operands[1][other] = own;
  }
  return labels;
}

/// A tensor, and a label for each of its axes.
struct Labelled {
  Value x;
  List labels;

  /// With these axes in this order. Those that it lacks have an extent of 1.
  [[nodiscard]] Value along(const List& wanted) const {
    Axes axes;
    Shape shape;
    for (const Index label : wanted) {
      const Index axis = std::ranges::find(labels, label) - labels.begin();
      if (axis < x.rank()) axes.push_back(axis);
      shape.push_back(axis < x.rank() ? x.shape()[axis] : 1);
    }
    return reshape(std::ranges::is_sorted(axes) ? x : permute_dims(x, axes), shape);
  }
};

/// Axes of one operand with the same label give way to their diagonal.
Labelled with_diagonals_taken(Labelled term) {
  for (const Index label : List(term.labels)) {
    while (std::ranges::count(term.labels, label) > 1) {
      Axes axes(term.labels.size());
      std::iota(axes.begin(), axes.end(), 0);
      std::ranges::stable_partition(axes, [&](Index axis) { return term.labels[axis] != label; });
      std::ranges::stable_partition(term.labels, [&](Index each) { return each != label; });
      term.x = of(Op::diagonal, permute_dims(term.x, axes));
      term.labels.pop_back();
    }
  }
  return term;
}

using Extents = std::map<Index, Index>;

Extents extents_of(const Labels& labels, Args x) {
  Extents extents;
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (auto label = labels.operands[i].begin(); const Index own : x[i].shape()) {
      Index& extent = extents.emplace(*label, own).first->second;
      const bool broadcasts = *label++ < 0;
      if (extent == own) continue;
      if (extent != 1 && own != 1) {
        throw Refusal(rule::tensor_product, "axes of " + std::to_string(extent) + " and " +
                                                std::to_string(own) + " are paired");
      }
      if (!broadcasts) throw Unspecified("an axis of extent 1 is paired with another extent");
      extent *= own;
    }
  }
  return extents;
}

/// A library may round each product to a half type, or a partial sum, even if its matmul does not.
Value with_terms_rounded(const Value& x) {
  if (!is_half(x.dtype()) || x.engine->composes()) return x;
  return x * x.engine->hold(Tensor::scalar(x.dtype(), {1, info(x.dtype()).unit_roundoff}));
}

/// One sum over all that the result lacks, which holds whatever a library sums first.
Value contracted(const Labelled& a, const Labelled& b, const List& result, const Extents& extents) {
  List batch, rows, columns, inner;
  for (const auto& [label, extent] : extents) {
    const bool in_a = has_label(a.labels, label), in_b = has_label(b.labels, label);
    List& own = in_a ? rows : columns;
    List& kept = in_a && in_b ? batch : own;
    (has_label(result, label) ? kept : inner).push_back(label);
  }
  const auto joined = [&](std::initializer_list<List> groups) {
    std::tuple<List, Shape, Shape> all;
    auto& [labels, shape, sizes] = all;
    for (const List& group : groups) {
      sizes.push_back(1);
      for (const Index label : group) {
        labels.push_back(label);
        shape.push_back(extents.at(label));
      }
      check_shape(shape);
      sizes.back() = element_count({shape.end() - std::ssize(group), shape.end()});
    }
    return all;
  };
  const auto as_matrices = [&](const Labelled& term, const List& first, const List& second) {
    const auto [labels, shape, sizes] = joined({batch, first, second});
    return reshape(broadcast_to(with_terms_rounded(term.along(labels)), shape), sizes);
  };
  const auto [labels, shape, sizes] = joined({batch, rows, columns});
  const Value product = matmul(as_matrices(a, rows, inner), as_matrices(b, inner, columns));
  return Labelled{reshape(product, shape), labels}.along(result);
}

/// A single operand is only summed.
Value summed(const Labelled& term, const List& result) {
  List labels = result;
  Axes axes;
  for (const Index label : term.labels) {
    if (has_label(result, label)) continue;
    axes.push_back(std::ssize(labels));
    labels.push_back(label);
  }
  return axes.empty() ? term.along(result) : sum(term.along(labels), axes);
}

/// All but the last are multiplied element by element.
Labelled outer_product(const Labelled& a, const Labelled& b) {
  List labels = a.labels;
  std::ranges::copy_if(b.labels, std::back_inserter(labels),
                       [&](Index label) { return !has_label(a.labels, label); });
  return {with_terms_rounded(a.along(labels)) * b.along(labels), labels};
}

template <Labels (*LabelsOf)(S, Ranks)>
Value tensor_product(S step, Args x) {
  List ranks(x.size());
  std::ranges::transform(x, ranks.begin(), &Value::rank);
  const Labels labels = LabelsOf(step, ranks);
  const Extents extents = extents_of(labels, x);
  std::vector<Labelled> terms;
  terms.reserve(x.size());
  for (std::size_t i = 0; i < x.size(); ++i)
    terms.push_back(with_diagonals_taken({x[i], labels.operands[i]}));
  if (terms.size() == 1) return summed(terms[0], labels.result);

  const Labelled rest =
      std::accumulate(terms.begin() + 1, terms.end() - 1, terms[0], outer_product);
  const Value result = contracted(rest, terms.back(), labels.result, extents);
  // Beside an infinity it matters what is summed first, and whether a sum starts from zero.
  const bool has_one_way =
      terms.size() == 2 && std::ranges::all_of(extents, [&](const auto& axis) {
        return has_label(labels.result, axis.first) ||
               (has_label(rest.labels, axis.first) && has_label(terms[1].labels, axis.first));
      });
  const auto is_finite = [](const Value& each) { return all_finite(each.tensor()); };
  return has_one_way || std::ranges::all_of(x, is_finite) ? result : left_undecided(result);
}

/// Where there is nothing to sum, a library may give a view of a single operand.
Primitive einsum_form(const Schema& schema) {
  Primitive form = as_primitive(Defined{.family = Family::tensor_product,
                                        .body = tensor_product<labels_of_einsum>,
                                        .is_open = true},
                                schema);
  form.kernel = [own = form.kernel](const Invocation& call) {
    Tensor result = own(call);
    if (call.operands.size() > 1) return result;
    view_or_copy(call.operand());
    return view_or_copy(result);
  };
  return form;
}

}  // namespace

// clang-format off
void define_tensor_products(OpTable& ops) {
  const std::vector two{tensor("a"), tensor("b")};

  ops.define(Op::vecdot, {.operands = two, .attributes = {attribute::of(Role::dropped_axis)}, .dtypes = float_dtypes, .least_rank = 1},
      Defined{.family = Family::tensor_product, .body = tensor_product<labels_of_vecdot>, .is_open = true},
      {.labels = labels_of_vecdot});

  ops.define(Op::tensordot, {.operands = two, .attributes = {attribute::of(Role::left_axes), attribute::of(Role::right_axes)}, .dtypes = numeric_dtypes},
      Defined{.family = Family::tensor_product, .dtype = promote::arithmetic, .body = tensor_product<labels_of_tensordot>, .is_open = true},
      {.labels = labels_of_tensordot});

  const Schema einsum{.operands = {tensors("operands")}, .attributes = {attribute::of(Role::equation)}, .dtypes = float_dtypes};
  ops.define(Op::einsum, einsum, einsum_form(einsum),
      {.written_out = tensor_product<labels_of_einsum>, .labels = labels_of_einsum});
}
// clang-format on

}  // namespace tensorcheck
