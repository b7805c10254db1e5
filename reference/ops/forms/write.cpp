// How a write is taken. Rules W1 and W2.

#include "reference/ops/forms/write.hpp"

#include "reference/engine/scope.hpp"
#include "reference/ops/places.hpp"

namespace tensorcheck {
namespace {

/// Overlap as a library can tell it from the strides. Libraries differ in the stride of an axis of
/// extent 1.
bool same_elements_in_order(const Tensor& a, const Tensor& b) {
  return &a == &b || (a.shape == b.shape && a.strides == b.strides && a.offset == b.offset &&
                      std::ranges::count(a.shape, 1) == 0);
}

void check_destination(const Tensor& destination) {
  if (destination.is_broadcast)
    throw Unspecified("a write goes into a broadcast, or a view that is read-only");
  if (const auto& shared = destination.storage->maybe_shared; !shared.empty()) {
    for (auto at = destination.begin(); at != Tensor::end(); ++at) {
      if (shared[at.position()]) {
        throw Unspecified(
            "a write would show whether a reshape, or an index of integers alone, is a view");
      }
    }
  }
}

void check_overlap(const Tensor& destination, const Tensor& source,
                   const Conventions& conventions) {
  if (conventions.overlap == Overlap::unspecified && overlaps(destination, source) &&
      !same_elements_in_order(destination, source)) {
    throw Unspecified("the source of a write overlaps its destination");
  }
}

/// Libraries agree to narrow the new values, but not to change their kind.
void check_conversion(const Write& op, const Invocation& call) {
  const DType to = call.operand(0).dtype;
  const DType from = call.promoted(op.dtype).dtype;
  const bool loses_sign = to == DType::uint8 && from != to && call.operand(1).dtype != to;
  if (kind_of(from) > kind_of(to) || loses_sign) {
    throw Unspecified("a write converts " + std::string(name_of(from)) + " to " +
                      std::string(name_of(to)));
  }
}

/// Whether the destination takes the shape of a larger source. Throws a Refusal if it must not.
bool grows(const Write& op, const Invocation& call) {
  const Tensor &destination = call.operand(0), &source = call.operand(1);
  const Shape shape = broadcast_shapes(destination.shape, source.shape);
  if (shape == destination.shape) return false;
  if (!op.combine) {
    const bool only_leading_ones =
        std::ranges::equal(destination.shape, std::span(shape).last(destination.rank())) &&
        std::all_of(shape.begin(), shape.end() - destination.rank(),
                    [](Index extent) { return extent == 1; });
    if (only_leading_ones) throw Unspecified("an assigned source has extra axes of extent 1");
  } else if (call.conventions().larger_source == LargerSource::resizes && !destination.is_view) {
    if (destination.storage.use_count() > 1)
      throw Unspecified("a tensor that has views is resized");
    return true;
  }
  throw Refusal(rule::write,
                format_list(source.shape) + " does not fit into " + format_list(destination.shape));
}

void write(const Write& op, const Invocation& call) {
  Tensor& destination = *call.operands[0];
  check_destination(destination);
  check_overlap(destination, call.operand(1), call.conventions());
  check_conversion(op, call);
  const bool resized = grows(op, call);
  Tensor values;
  try {
    values = op.combine ? entry_of(*op.combine).kernel(call)
                        : broadcast_view(call.operand(1).copy(), destination.shape);
  } catch (const Refusal& refusal) {
    throw Unspecified(std::string("a write stops midway: ") + refusal.what());
  }
  if (resized) destination = Tensor::zeros(destination.dtype, values.shape);

  convert_into(destination, values, call.arithmetic.in(destination.dtype));
  ++destination.storage->writes;
}

void check_key(const Invocation& call, std::vector<Index> positions) {
  const Tensor& destination = call.operand(0);
  check_destination(destination);
  std::ranges::sort(positions);
  if (std::ranges::adjacent_find(positions) != positions.end())
    throw Unspecified("a position is written twice");
  const bool source_may_overlap = call.conventions().overlap == Overlap::snapshot;
  for (const Tensor* other : call.operands.subspan(source_may_overlap ? 2 : 1)) {
    const bool is_empty_too = destination.size() == 0 && destination.storage == other->storage;
    if (is_empty_too || overlaps(destination, *other))
      throw Unspecified("an operand of a write overlaps its destination");
  }
}

/// The plain write, on a copy of what the key selects, which is then put back.
void write_at(const Write& op, const Invocation& call) {
  const Places places = keyed_places(call);
  check_key(call, places.positions);
  Tensor selected = gathered(call.operand(), places);
  selected.is_view = true;  // So it cannot grow.
  const Step plain{.op = schema_of(call.step->op).written_as.value_or(Op::assign),
                   .args = {call.step->args[0], call.step->args[1]}};
  const std::array operands{&selected, call.operands[1]};
  write(op, {call.engine, &plain, operands, call.arithmetic});

  Storage& storage = *call.operand().storage;
  for (Index i = 0; const Index position : places.positions)
    storage.elements.copy(position, 1, selected.storage->elements, i++, 1, 1);
  ++storage.writes;
}

}  // namespace

Tensor write_result_into(const Invocation& call) {
  const Tensor& destination = call.operand();
  check_destination(destination);
  for (const Tensor* operand : call.operands.subspan(1)) {
    check_overlap(destination, *operand, call.conventions());
    if (family_of(call.step->inner) != Family::elementwise && overlaps(destination, *operand))
      throw Unspecified("a result goes into an operand of its op");
  }
  Step inner = without_into(*call.step);
  inner.out = no_tensor;
  Tensor result;
  {
    Scope::Mode unseen = Scope::mode_of(*call.engine);
    unseen.recorder = nullptr;
    const Scope scope(*call.engine, unseen);
    result = call.engine->take(inner).tensor();
  }
  if (result.shape != destination.shape || result.dtype != destination.dtype)
    throw Unspecified("a result goes into a tensor of another shape or dtype");
  copy_into(destination, result);
  ++destination.storage->writes;
  return {};
}

Primitive as_primitive(const Write& form, Schema& schema) {
  const auto kernel = [form,
                       take = schema.has(Role::key) ? write_at : write](const Invocation& call) {
    take(form, call);
    return Tensor();
  };
  schema.results = 0;
  schema.combines = form.combine;
  return {Family::write, kernel};
}

}  // namespace tensorcheck
