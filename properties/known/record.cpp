#include "properties/known/record.hpp"

#include "properties/blame/examiner.hpp"
#include "properties/known/guesses.hpp"

namespace tensorcheck {
namespace {

/// Stray memory differs between a fresh worker and a used one, so half of these are in each.
constexpr int runs_to_record = 6;

/// By name. A tensor that only the composed or lowered form of the case has is left out, since the
/// name is not the file's.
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

/// Another processor may round a wrong result otherwise, and by as much as it may a right one.
bool is_rounding_of(Real seen, Real recorded, Real radius, DType dtype) {
  const Real own_rounding = 2 * info(dtype).unit_roundoff * std::abs(recorded);
  return identical(seen, recorded) ||
         (std::isfinite(recorded) && std::abs(seen - recorded) <= (2 * radius) + own_rounding);
}

bool is_same_result(const Array& seen, const Array& recorded, const Tensor& right) {
  if (seen.dtype != recorded.dtype || seen.shape != recorded.shape) return false;
  std::vector<Ball> balls = std::move(right.copy().storage->elements);
  if (seen.shape != right.shape) {
    Real widest = 0;
    for (const Ball& ball : balls) widest = std::max(widest, ball.radius);
    balls.clear();
    for (const Real value : recorded.values) balls.push_back({value, widest});
  }
  for (std::size_t i = 0; i < balls.size(); ++i) {
    const Real now = seen.values[i], then = recorded.values[i];
    if (!(balls[i].contains(now) && balls[i].contains(then)) &&
        !is_rounding_of(now, then, balls[i].radius, seen.dtype))
      return false;
  }
  return true;
}

/// A file can hold neither a negative extent nor a value that its dtype lacks.
bool can_be_written(const Array& array) {
  return std::ranges::all_of(array.shape, [](Index extent) { return extent >= 0; }) &&
         std::ranges::all_of(array.values, [&](Real value) { return holds(array.dtype, value); });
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
    if (found == record.tensors.end()) return false;
    return !found->second || is_same_result(*failure.observed.tensors[each.second], *found->second,
                                            failure.trial.expected.tensors[each.second]);
  };
  const auto is_still_wrong = [&](const auto& each) {
    return !each.second || wrong.contains(each.first);
  };
  return std::ranges::all_of(wrong, is_recorded) &&
         std::ranges::all_of(record.tensors, is_still_wrong);
}

std::optional<RecordedFailure> record_of(Examiner& examiner, const Case& example) {
  RecordedFailure record;
  for (int run = 0; run < runs_to_record; ++run) {
    if (run % 2 == 0) examiner.adapter().restart();
    const std::optional<Failure> failure = untraced_failure_of(examiner, example);
    if (!failure || (run > 0 && failure->difference.kind != record.kind)) return std::nullopt;
    if (run == 0) record = {failure->difference.kind, lasting_message(*failure)};
    if (record.kind == Mismatch::timeout) break;
    if (record.message != lasting_message(*failure)) record.message.clear();
    const std::map<std::string, TensorId> wrong = wrong_tensors(*failure, example);
    for (const auto& [name, id] : wrong) {
      const Array& seen = *failure->observed.tensors[id];
      std::optional<Array>& kept = record.tensors[name];
      if (run == 0 && can_be_written(seen)) kept = seen;
      if (kept && !is_same_result(seen, *kept, failure->trial.expected.tensors[id])) kept.reset();
    }
    for (auto& [name, kept] : record.tensors) {
      if (!wrong.contains(name)) kept.reset();
    }
  }
  return record;
}

}  // namespace tensorcheck
