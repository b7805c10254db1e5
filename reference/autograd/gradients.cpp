#include "reference/autograd/gradients.hpp"

#include <numeric>

#include "reference/engine/scope.hpp"

namespace tensorcheck {
namespace {

/// A tensor like `x` whose elements are `change(element of x, element of other)`.
template <class Change>
Value changed(const Value& x, const Value& other, Change change) {
  const Shape shape = broadcast_shapes(x.shape(), other.shape());
  Tensor result = stretch(x.tensor(), shape).copy();
  const Tensor others = stretch(other.tensor(), shape);
  auto next = others.begin();
  for (Ball& element : result.storage->elements) {
    element = change(element, *next);
    ++next;
  }
  return x.engine->hold(std::move(result));
}

bool all_finite(const Value& x) {
  bool finite = true;
  for (const Ball& element : x.tensor()) finite = finite && element.is_finite();
  return finite;
}

Value in_any_order(const std::vector<Value>& terms) {
  Engine& engine = *terms[0].engine;
  if (engine.composes()) return std::accumulate(terms.begin() + 1, terms.end(), terms[0]);
  std::vector<Tensor::Cursor> cursors;
  cursors.reserve(terms.size());
  for (const Value& term : terms) cursors.push_back(term.tensor().begin());
  Tensor result = Tensor::zeros(terms[0].dtype(), terms[0].shape());
  std::vector<Ball> lane(terms.size());
  for (Ball& out : result.storage->elements) {
    for (std::size_t i = 0; i < lane.size(); ++i) {
      lane[i] = *cursors[i];
      ++cursors[i];
    }
    out = engine.arithmetic(result.dtype).sum(lane);
  }
  return engine.hold(std::move(result));
}

}  // namespace

std::vector<Value> parts_of(const std::vector<Share>& shares) {
  std::vector<Value> parts;
  for (const Share& share : shares) {
    if (share.parts.empty()) parts.push_back(share.whole);
    parts.insert(parts.end(), share.parts.begin(), share.parts.end());
  }
  return parts;
}

Value total(const std::vector<Share>& shares) {
  if (shares.size() == 1) return shares[0].whole;
  std::vector<Value> wholes;
  wholes.reserve(shares.size());
  for (const Share& share : shares) wholes.push_back(share.whole);
  const std::vector<Value> parts = parts_of(shares);
  if (parts.size() == wholes.size()) return in_any_order(wholes);
  return any_of({[&] { return in_any_order(wholes); }, [&] { return in_any_order(parts); }});
}

bool is_same(const Value& a, const Value& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  auto other = b.tensor().begin();
  for (const Ball& element : a.tensor()) {
    if (element.mid != (*other).mid || element.radius != (*other).radius) return false;
    ++other;
  }
  return true;
}

Value only_where_finite(Value gradient, const Vjp& d) {
  const auto forget = [](const Ball& own, const Ball& other) {
    return other.is_finite() ? own : Ball::undecided();
  };
  std::vector<Value> sources = d.x;
  sources.insert(sources.end(), {d.g, d.y, gradient});
  for (const Value& source : sources) {
    if (all_finite(source)) continue;
    const bool by_element = family_of(d.step->op) == Family::elementwise;
    gradient = changed(gradient,
                       by_element ? source : d.g.engine->filled(d.g.dtype(), {}, infinity), forget);
  }
  return gradient;
}

Value sum_to_shape(const Value& gradient, const Shape& shape) {
  const Axes axes = stretched_axes(shape, gradient.shape());
  return axes.empty() ? gradient : reshape(sum(gradient, axes, true), shape);
}

Value any_of(std::initializer_list<std::function<Value()>> formulas) {
  Value result = (*formulas.begin())();
  if (result.engine->composes() || Scope::mode_of(*result.engine).tape != nullptr) return result;
  for (const auto& formula : std::span(formulas).subspan(1))
    result = changed(result, formula(), hull);
  return result;
}

Value adjusted(const Value& x, const std::function<Ball(const Ball&)>& change) {
  const Scope::Mode& mode = Scope::mode_of(*x.engine);
  if (mode.recorded || mode.tape != nullptr) return x;
  return changed(x, x, [&](const Ball& own, const Ball&) { return change(own); });
}

Value possibly(const Value& condition) {
  if (condition.engine->composes()) return condition;
  return changed(condition, condition,
                 [](const Ball& p, const Ball&) { return Ball{p.is(0) ? 0.0L : 1.0L}; });
}

}  // namespace tensorcheck
