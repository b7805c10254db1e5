#include "reference/engine/chains.hpp"

#include <tensorcheck/core/broadcast.hpp>

#include "program/schema.hpp"
#include "reference/engine/scope.hpp"

namespace tensorcheck {
namespace {

/// `x = x + x` doubles a chain with each step. Past this length, nothing is decided.
constexpr std::size_t longest_chain = 256;

template <class Change>
Tensor with_each(const Tensor& x, Change change) {
  Tensor changed = x.copy();
  for (Ball& each : changed) each = change(each);
  return changed;
}

void widen_by_any_order(const Value& result, bool is_product, const std::vector<Tensor>& links) {
  const Arithmetic arithmetic = result.engine->arithmetic(result.dtype()).loosely();
  std::vector<Tensor> dense;
  std::ranges::transform(links, std::back_inserter(dense), &Tensor::copy);
  std::vector<Ball> parts(links.size());
  Tensor elements = result.tensor();  // It shares the storage.
  for (std::size_t at = 0; Ball& each : elements) {
    std::ranges::transform(dense, parts.begin(),
                           [&](const Tensor& link) { return link.storage->elements[at]; });
    ++at;
    each = links.size() > longest_chain
               ? Ball::undecided()
               : hull(each, is_product ? arithmetic.product(parts) : arithmetic.sum(parts));
  }
}

}  // namespace

void leave_signs_of_zeros_open(const Tensor& x) {
  for (Ball& each : x) each = is_float(x.dtype) ? unsigned_zero(each) : each;
}

bool is_compiled_away(const Step& step) {
  const auto is_zero = [](const Arg& arg) { return arg.is_scalar() && arg.scalar == 0; };
  if (!step.hints.contains("compile")) return false;
  return step.op == Op::add ? std::ranges::any_of(step.args, is_zero)
                            : step.op == Op::subtract && is_zero(step.args[1]);
}

std::vector<Tensor> Chains::links_of(const Arg& operand, bool is_product,
                                     const Value& result) const {
  const Tensor whole = operand.is_scalar()
                           ? Tensor::from({operand.scalar_dtype(), {}, {operand.scalar}})
                           : result.engine->tensor(operand.tensor);
  const auto found = chains_.find(operand.tensor);
  const bool goes_on = found != chains_.end() && found->second.is_product == is_product &&
                       whole.dtype == result.dtype();
  const Arithmetic arithmetic = result.engine->arithmetic(result.dtype());
  const auto converted = [&](const Ball& each) { return arithmetic.operand(each, whole.dtype); };
  std::vector<Tensor> links =
      goes_on ? found->second.links : std::vector{with_each(whole, converted)};
  for (Tensor& link : links) link = stretch(link, result.shape());
  return links;
}

void Chains::extend(const Step& step, const Value& result) {
  const bool is_product = step.op == Op::multiply || step.op == Op::divide;
  const Arithmetic arithmetic = result.engine->arithmetic(result.dtype()).loosely();
  const auto inverse = [&](const Ball& x) {
    return is_product ? arithmetic.divide({1}, x) : negated(x);
  };
  Chain chain{is_product, links_of(step.args[0], is_product, result)};
  for (const Tensor& link : links_of(step.args[1], is_product, result)) {
    const bool is_inverted = step.op == Op::subtract || step.op == Op::divide;
    chain.links.push_back(is_inverted ? with_each(link, inverse) : link);
  }
  if (chain.links.size() > 2) widen_by_any_order(result, is_product, chain.links);
  if (chain.links.size() <= longest_chain) chains_[result.arg.tensor] = std::move(chain);
}

/// A step that only moves elements, or negates them, does so to each link.
void Chains::carry(const Step& step, const Value& result) {
  const auto found = chains_.find(step.args[0].tensor);
  if (found == chains_.end()) return;
  Chain chain = found->second;
  Engine& engine = *result.engine;
  const Scope aside(engine, {.derived = true, .counted = false});
  for (Tensor& link : chain.links) {
    if (step.op == Op::negative && chain.is_product && &link != chain.links.data()) break;
    Step own = step;
    own.out = no_tensor;
    link.dtype = result.dtype();
    own.args = {engine.hold(link.copy()).arg};
    link = engine.take(own).tensor();
  }
  chains_[result.arg.tensor] = std::move(chain);
}

void Chains::before_write(const Step& write, Engine& engine) {
  const Value destination(engine, write.args[0].tensor);
  const Op op = schema_of(write.op).written_as.value_or(write.op);
  if ((op != Op::add_assign && op != Op::subtract_assign) || !is_float(destination.dtype())) {
    chains_.clear();
    return;
  }
  Chain chain{false, links_of(write.args[0], false, destination)};
  const Scope aside(engine, {.derived = true, .counted = false});
  const Value change = engine.hold(Tensor::zeros(destination.dtype(), destination.shape()));
  Step onto_zeros = write;
  onto_zeros.args[0] = change.arg;
  engine.take(onto_zeros);
  chain.links.push_back(change.tensor());
  chains_ = {{destination.arg.tensor, std::move(chain)}};
}

void Chains::note(const Step& step, const Value& result) {
  if (is_write(step) && !chains_.empty() && chains_.begin()->second.links.size() > 2)
    widen_by_any_order({*result.engine, step.args[0].tensor}, false, chains_.begin()->second.links);
  if (is_write(step) || family_of(step.op) == Family::elementwise)
    leave_signs_of_zeros_open(
        result.engine->tensor(is_write(step) ? step.args[0].tensor : result.arg.tensor));
  if (result.arg.tensor == no_tensor || !is_float(result.dtype())) return;
  if (OpSet{Op::add, Op::subtract, Op::multiply, Op::divide}.contains(step.op)) {
    extend(step, result);
  } else if (is_view(step) || step.op == Op::copy || step.op == Op::negative) {
    carry(step, result);
  }
}

}  // namespace tensorcheck
