#include "properties/known/record.hpp"

#include "properties/blame/examiner.hpp"
#include "properties/blame/messages.hpp"

namespace tensorcheck {
namespace {

/// Uninitialised memory differs between a fresh worker and a used one, so the worker is replaced
/// after half of these runs.
constexpr std::size_t runs_to_record = 4;

/// The wrong tensors, by name. One that exists only in the composed or lowered form of the case is
/// left out, since the case file has no name for it.
std::map<std::string, TensorId> wrong_tensors(const Failure& failure, const Case& example) {
  std::map<std::string, TensorId> wrong;
  const auto* written = std::get_if<Program>(&example);
  const bool is_lowered = example.index() != failure.trial.content.index();
  if (failure.difference.tensor == no_tensor || is_lowered) return wrong;
  wrong[tensor_name(failure.trial.content, failure.difference.tensor)] = failure.difference.tensor;
  for (const Difference& each : differences(failure.trial, failure.observed))
    wrong[tensor_name(failure.trial.content, each.tensor)] = each.tensor;
  std::erase_if(wrong, [&](const auto& each) {
    return written != nullptr && std::ranges::count(written->names, each.first) == 0;
  });
  return wrong;
}

/// Another processor may round a wrong result differently, by as much as it may a right one.
bool is_rounding_of(Real seen, Real recorded, Real radius, DType dtype) {
  const Real own_rounding = 2 * info(dtype).unit_roundoff * std::abs(recorded);
  return identical(seen, recorded) ||
         (std::isfinite(recorded) && std::abs(seen - recorded) <= (2 * radius) + own_rounding);
}

/// The positions at which two arrays of one shape and dtype show different results.
std::vector<Index> disagreements(const Array& seen, const Array& recorded, const Tensor& right) {
  std::vector<Ball> balls = right.balls();
  if (seen.shape != right.shape) {
    Real widest = 0;
    for (const Ball& ball : balls) widest = std::max(widest, ball.radius);
    balls.clear();
    for (const Real value : recorded.values) balls.push_back({value, widest});
  }
  std::vector<Index> positions;
  for (Index i = 0; i < std::ssize(balls); ++i) {
    const Real now = seen.values[i], then = recorded.values[i];
    const bool are_right = balls[i].contains(now) && balls[i].contains(then);
    if (!are_right && !is_rounding_of(now, then, balls[i].radius, seen.dtype))
      positions.push_back(i);
  }
  return positions;
}

bool has_form_of(const Array& seen, const Array& recorded) {
  return seen.dtype == recorded.dtype && seen.shape == recorded.shape;
}

bool is_same_result(const Array& seen, const RecordedTensor& recorded, const Tensor& right) {
  return !recorded.array ||
         (has_form_of(seen, *recorded.array) &&
          std::ranges::includes(recorded.varies, disagreements(seen, *recorded.array, right)));
}

/// Values from uninitialised memory may be right by chance.
bool may_be_right(const RecordedTensor& recorded) {
  return !recorded.array || !recorded.varies.empty();
}

/// A file can hold neither a negative extent nor a value that its dtype lacks.
bool can_be_written(const Array& array) {
  return std::ranges::all_of(array.shape, [](Index extent) { return extent >= 0; }) &&
         std::ranges::all_of(array.values, [&](Real value) { return holds(array.dtype, value); });
}

/// Marks as varying the values that a further run gives differently.
void loosen(RecordedTensor& kept, const Array& seen, const Tensor& right) {
  if (!kept.array || !has_form_of(seen, *kept.array)) {
    kept = {};
    return;
  }
  std::vector<Index> varies;
  std::ranges::set_union(kept.varies, disagreements(seen, *kept.array, right),
                         std::back_inserter(varies));
  kept.varies = std::move(varies);
  for (const Index position : kept.varies) kept.array->values[position] = 0;
}

/// What the record and a further run have in common. Nothing if their kinds of failure differ.
std::optional<RecordedFailure> loosened(RecordedFailure record, const Failure& again,
                                        const Case& example) {
  if (again.difference.kind != record.kind) return std::nullopt;
  if (record.message != lasting_message(again.observed.message, record.kind))
    record.message.clear();
  const std::map<std::string, TensorId> wrong = wrong_tensors(again, example);
  for (const auto& [name, id] : wrong)
    loosen(record.tensors[name], *again.observed.tensors[id], again.trial.expected.tensors[id]);
  for (auto& [name, kept] : record.tensors) {
    if (!wrong.contains(name)) kept = {};
  }
  return record;
}

RecordedFailure record_of_one_run(const Failure& failure, const Case& example) {
  RecordedFailure record{failure.difference.kind,
                         lasting_message(failure.observed.message, failure.difference.kind)};
  for (const auto& [name, id] : wrong_tensors(failure, example)) {
    const std::optional<Array>& seen = failure.observed.tensors[id];
    record.tensors[name].array = can_be_written(*seen) ? seen : std::nullopt;
  }
  return record;
}

}  // namespace

std::optional<Failure> untraced_failure_of(Examiner& examiner, const Case& content) {
  for (const Trial& trial : trials_for(content, examiner.backend())) {
    Verdict verdict;
    if (auto failure = examiner.try_case(trial, verdict)) return failure;
    if (!verdict.no_rule.empty()) throw Unsupported(verdict.no_rule);
  }
  return std::nullopt;
}

bool is_as_recorded(const Failure& failure, const Case& example, const RecordedFailure& record) {
  if (failure.difference.kind != record.kind ||
      failure.observed.message.find(record.message) == std::string::npos)
    return false;
  const std::map<std::string, TensorId> wrong = wrong_tensors(failure, example);
  const auto is_recorded = [&](const auto& each) {
    const auto found = record.tensors.find(each.first);
    return found != record.tensors.end() &&
           is_same_result(*failure.observed.tensors[each.second], found->second,
                          failure.trial.expected.tensors[each.second]);
  };
  const auto is_still_wrong = [&](const auto& each) {
    return wrong.contains(each.first) || may_be_right(each.second);
  };
  return std::ranges::all_of(wrong, is_recorded) &&
         std::ranges::all_of(record.tensors, is_still_wrong);
}

std::optional<RecordedFailure> record_of(Examiner& examiner, Examiner& twin, const Case& example) {
  std::optional<RecordedFailure> record;
  for (Examiner* each : {&examiner, &twin}) {
    for (std::size_t run = 0; run < runs_to_record; ++run) {
      if (run == runs_to_record / 2) each->adapter().restart();
      const std::optional<Failure> failure = untraced_failure_of(*each, example);
      if (!failure) return std::nullopt;
      record = record ? loosened(*std::move(record), *failure, example)
                      : record_of_one_run(*failure, example);
      if (!record || record->kind == Mismatch::timeout) return record;
    }
  }
  return record;
}

}  // namespace tensorcheck
