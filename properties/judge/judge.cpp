#include "properties/judge/judge.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <utility>

#include <tensorcheck/core/map.hpp>
#include <tensorcheck/error.hpp>
#include <tensorcheck/listing.hpp>

#include "adapters/protocol/bad_reply.hpp"
#include "program/steps.hpp"
#include "properties/judge/observed.hpp"
#include "properties/judge/program_accuracy.hpp"
#include "properties/judge/undecided.hpp"
#include "properties/known/match.hpp"

namespace tensorcheck {
namespace {

[[noreturn]] void blame_adapter(const Trial& trial, const Declaration& backend,
                                std::string_view cause) {
  throw BadReply(fmt::format("the adapter of {} {}", backend.name, cause), trial.content);
}

std::vector<std::string> names_returned(const Trial& trial, const Observation& observed) {
  std::vector<std::string> names;
  for (TensorId id = 0; id < std::ssize(observed.tensors); ++id) {
    if (observed.tensors[id]) names.push_back(tensor_name(trial.content, id));
  }
  return names;
}

std::optional<Difference> compare(TensorId id, const Tensor& expected, const Array& observed) {
  if (observed.shape != expected.shape) return Difference{Mismatch::shape, id};
  if (observed.dtype != expected.dtype) return Difference{Mismatch::dtype, id};
  const auto is_right = [dtype = expected.dtype](const auto& ball, const auto& value) {
    // Only a float has signed zeros.
    if (const auto is_same = value == ball.mid && (!is_float(dtype) || value != 0);
        num::all(is_same && ball.is_exact()))
      return is_same;
    return ((!is_float(dtype) && value == ball.mid) || ball.contains(value)) &&
           (ball.is_exact() || holds(dtype, value));
  };
  if (all_pairs(expected, observed.values, is_right)) return std::nullopt;
  std::vector<Index> wrong;
  for (Index position = 0; const Ball& ball : expected) {
    if (!is_right(ball, observed.values[position])) wrong.push_back(position);
    ++position;
  }
  if (wrong.empty()) return std::nullopt;
  return Difference{Mismatch::value, id, std::move(wrong)};
}

/// A result of the wrong dtype can take a later step outside the backend's capabilities.
std::optional<Difference> wrong_dtype(const Trial& trial, const Observation& observed) {
  for (const TensorId id : observed_tensors(trial)) {
    if (id >= std::ssize(observed.tensors) || !observed.tensors[id]) continue;
    const Tensor& expected = trial.expected.tensors[id];
    if (observed.tensors[id]->dtype != expected.dtype) return Difference{Mismatch::dtype, id};
  }
  return std::nullopt;
}

/// The first line, without the numbers in which one case differs from the next.
std::string gist_of(std::string_view message) {
  constexpr std::size_t longest = 120;
  std::string gist;
  for (const char letter : message.substr(0, std::min(longest, message.find('\n')))) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (!is_digit || !gist.ends_with('#')) gist += is_digit ? '#' : letter;
  }
  return gist.empty() ? "it has no rule for this" : printable(gist);
}

/// A result of the program's last step, and how many of its elements are undecided.
std::optional<std::pair<Tensor, Index>> result_of(const Program& program, TensorId id,
                                                  const Conventions& conventions) {
  try {
    const Expectation expected = evaluate(program, conventions);
    if (expected.refusal) return std::nullopt;
    const Tensor& result = expected.tensors[id];
    return std::pair(result, count_undecided(result, &program.steps.back(), expected.tensors));
  } catch (const Unspecified&) {
    return std::nullopt;
  }
}

/// Where ties leave indices open, the bounds cannot say that each may be used only once. This is
/// the right result that is most like the observed one.
std::optional<std::pair<Tensor, Index>> with_ties_resolved(const Trial& trial,
                                                           const Observation& observed,
                                                           const Step& step, TensorId id,
                                                           const Conventions& conventions) {
  const auto resolve = traits_of(step.op).resolve_ties;
  if (resolve == nullptr || id != step.outs().back()) return std::nullopt;
  const Tensor& indices = trial.expected.tensors[id];
  const Tensor& operand = trial.expected.tensors[step.args[0].tensor];
  if (indices.storage->writes + operand.storage->writes > 0 || all_exact(indices))
    return std::nullopt;
  return std::pair(resolve(step, operand, *observed.tensors[id], conventions), 0);
}

/// Counts the elements of each result. If all are right so far, it judges them from their observed
/// operands too, where that decides more, and then by their typical errors.
void weigh_results(const Trial& trial, const Observation& observed, const Conventions& conventions,
                   Verdict& verdict) {
  const ObservedOperands operands(trial, observed);
  std::vector<WithinBounds> results;
  for (const TensorId id : observed_tensors(trial)) {
    const Tensor& tensor = trial.expected.tensors[id];
    const Step* step = operands.producer(id);
    if (tensor.storage->writes == 0 && step == nullptr) continue;
    Index undecided = count_undecided(tensor, step, trial.expected.tensors);
    // A view adds no error of its own, so it is judged again only if it has undecided elements.
    const bool is_settled =
        verdict.difference || (step != nullptr && is_view(*step) && undecided == 0);
    const auto alone = is_settled ? std::nullopt : operands.isolated(id);
    const auto judge_by = [&](const std::optional<std::pair<Tensor, Index>>& sharper) {
      if (!sharper) return;
      undecided = std::min(undecided, sharper->second);
      verdict.difference = compare(id, sharper->first, *observed.tensors[id]);
      if (verdict.difference) verdict.difference->sharper = sharper->first;
    };
    if (alone)
      judge_by(result_of(*alone, result_like(alone->steps.back(), *step, id), conventions));
    if (step != nullptr && !verdict.difference)
      judge_by(with_ties_resolved(trial, observed, *step, id, conventions));
    results.push_back({id, step, undecided});
  }
  if (!verdict.difference)
    verdict.suspicion = judge_accuracy(trial, observed, conventions, results);
  for (const auto& [id, step, undecided] : results) {
    const Tensor& tensor = trial.expected.tensors[id];
    verdict.elements += tensor.size();
    verdict.undecided += undecided;
    if (step != nullptr && (tensor.dtype == DType::float32 || tensor.dtype == DType::float64))
      verdict.wide_floats.push_back({step->op, {tensor.size(), undecided}});
  }
}

Verdict compare_tensors(const Trial& trial, const Observation& observed,
                        const Declaration& backend) {
  const auto* program = std::get_if<Program>(&trial.content);
  const bool has_steps = program != nullptr && !program->steps.empty();
  const TensorId target = has_steps ? target_of(program->steps.back()) : 0;
  Verdict verdict;
  for (const TensorId id : observed_tensors(trial)) {
    const std::optional<Array>* array =
        id < std::ssize(observed.tensors) ? &observed.tensors[id] : nullptr;
    if (array == nullptr || !array->has_value()) {
      if (program == nullptr && id > 0) continue;  // A loop need not show its gradients.
      // Reading the tensors back has failed, or a write out of bounds has corrupted the adapter.
      if ((observed.outcome == Outcome::refused && program->uses(every::write)) ||
          risks_known_crash(trial, backend))
        return {Difference{Mismatch::crash}};
      blame_adapter(
          trial, backend,
          fmt::format(
              "did not return the tensor '{}'. Its reply has the outcome {} and the tensors [{}]",
              tensor_name(trial.content, id), name_of(observed.outcome),
              fmt::join(names_returned(trial, observed), ", ")));
    }
    auto difference = compare(id, trial.expected.tensors[id], **array);
    if (difference && (!verdict.difference || id == target))
      verdict.difference = std::move(difference);
    if (program != nullptr) continue;
    verdict.elements += std::ssize((*array)->values);
    verdict.undecided += count_undecided(trial.expected.tensors[id], nullptr, {});
  }
  if (program != nullptr) weigh_results(trial, observed, backend.conventions, verdict);
  return verdict;
}

}  // namespace

TensorId target_of(const Step& step) { return is_write(step) ? step.args[0].tensor : step.out; }

std::vector<TensorId> observed_tensors(const Trial& trial) {
  std::vector<TensorId> ids(trial.expected.tensors.size());
  std::iota(ids.begin(), ids.end(), 0);
  if (const auto* program = std::get_if<Program>(&trial.content)) {
    for (const Step& step : program->steps) {
      if (step.lazy && step.out != no_tensor && step.out < std::ssize(ids))
        ids[step.out] = no_tensor;
    }
  }
  std::erase_if(
      ids, [&](TensorId id) { return id == no_tensor || !trial.expected.tensors[id].storage; });
  return ids;
}

std::vector<Difference> differences(const Trial& trial, const Observation& observed) {
  std::vector<Difference> all;
  for (const TensorId id : observed_tensors(trial)) {
    if (id >= std::ssize(observed.tensors) || !observed.tensors[id]) continue;
    if (auto each = compare(id, trial.expected.tensors[id], *observed.tensors[id]))
      all.push_back(*std::move(each));
  }
  return all;
}

Verdict judge(const Trial& trial, const Observation& observed, const Declaration& backend) {
  const std::optional<ExpectedRefusal>& refusal = trial.expected.refusal;
  const auto* program = std::get_if<Program>(&trial.content);
  switch (observed.outcome) {
    case Outcome::unsupported:
      if (auto cause = wrong_dtype(trial, observed)) return {std::move(cause)};
      if ((program != nullptr && has_transform(*program)) ||
          is_compiled(trial.content, backend.capabilities))
        return {.no_rule = gist_of(observed.message)};
      // A write out of bounds may have corrupted the adapter itself.
      if (risks_known_crash(trial, backend)) return {Difference{Mismatch::crash}};
      blame_adapter(trial, backend,
                    fmt::format("says \"{}\" within its declared capabilities", observed.message));
    case Outcome::timed_out: return {Difference{Mismatch::timeout}};
    case Outcome::crashed:
      if (refusal && observed.aborted && refusal->by == OnError::aborts) return {};
      return {Difference{Mismatch::crash}};
    case Outcome::refused:
      if (std::ranges::count(trial.expected.refusable, static_cast<std::size_t>(observed.step)) > 0)
        return {.refused_after_write = true};
      if (!refusal || std::cmp_not_equal(observed.step, refusal->step))
        return {Difference{Mismatch::refusal}};
      break;
    case Outcome::completed:
      if (trial.expected.must_refuse()) return {Difference{Mismatch::missing_refusal}};
      break;
    case Outcome::unreadable: return {Difference{Mismatch::unreadable}};
  }
  return compare_tensors(trial, observed, backend);
}

}  // namespace tensorcheck
