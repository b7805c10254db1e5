// mutate-known-faults BACKEND NEIGHBOURS [PYTHON]: no known fault may hide another.
//
// The case of each entry is run, and what the library gave is mutated in several ways. A library
// that gave any of these must have a new fault. Where a match has only a condition,
// NEIGHBOURS/ID.json is a case that just lacks the cause, and its result is mutated too.

#include <fmt/format.h>

#include "program/schema.hpp"
#include "properties/blame/examiner.hpp"
#include "properties/known/record.hpp"
#include "runner/backends.hpp"

namespace tensorcheck {
namespace {

using Mutants = std::map<std::string, Observation>;

/// Every value of the tensor becomes `change(value)`. Nothing, if that is what was there.
void add_value_mutant(const std::string& name, Observation observed, TensorId id,
                      Real (*change)(Real), Mutants& mutants) {
  Array& array = observed.tensors.at(id).value();
  const std::vector<Real> before = array.values;
  for (Real& value : array.values) {
    const Real changed = change(std::isfinite(value) ? value : 0);
    value = is_float(array.dtype) ? round_to(array.dtype, changed) : std::trunc(changed);
    if (!holds(array.dtype, value)) value = changed > 0 ? 1 : 0;
  }
  if (!std::ranges::equal(before, array.values, identical)) mutants[name] = std::move(observed);
}

Mutants mutants_of_result(const Observation& observed, TensorId id) {
  Mutants mutants;
  add_value_mutant("42", observed, id, [](Real) { return 42.0L; }, mutants);
  add_value_mutant("7 more", observed, id, [](Real x) { return x + 7; }, mutants);
  add_value_mutant("-3 times, less 5", observed, id, [](Real x) { return (-3 * x) - 5; }, mutants);
  if (is_float(observed.tensors[id]->dtype))
    add_value_mutant("NaN", observed, id, [](Real) { return not_a_number; }, mutants);
  (mutants["another shape"] = observed).tensors[id]->shape.push_back(1);
  Array& retyped = *(mutants["another dtype"] = observed).tensors[id];
  retyped.dtype = retyped.dtype == DType::int8 ? DType::uint8 : DType::int8;
  return mutants;
}

/// What a right library would have given.
Observation right_observation(const Trial& trial) {
  Observation observed;
  for (const Tensor& each : trial.expected.tensors)
    observed.tensors.push_back(each.storage ? std::optional(each.to_array()) : std::nullopt);
  return observed;
}

TensorId last_tensor(const Trial& trial) {
  const Step& last = std::get<Program>(trial.content).steps.back();
  const TensorId id = target_of(last);
  return id != no_tensor && trial.expected.tensors[id].storage ? id : last.args[0].tensor;
}

Mutants mutants_of(const Failure& failure) {
  const bool completed = failure.observed.outcome == Outcome::completed;
  TensorId id = failure.difference.tensor;
  if (id == no_tensor)
    id = completed ? target_of(program_of(failure).steps.back()) : last_tensor(failure.trial);
  Mutants mutants =
      mutants_of_result(completed ? failure.observed : right_observation(failure.trial), id);
  const auto last = std::ssize(program_of(failure).steps) - 1;
  mutants["another refusal"] = {.outcome = Outcome::refused,
                                .step = last,
                                .message = "mutated",
                                .tensors = right_observation(failure.trial).tensors};
  mutants["another crash"] = {.outcome = Outcome::crashed, .message = "killed by signal 4"};
  mutants["a hang"] = {.outcome = Outcome::timed_out};
  return mutants;
}

/// Blames the last step of the op, or else that in the function of the last transform or call.
bool point_at(const std::string& op, Failure& failure) {
  const auto last_of = [](const std::vector<Step>& steps,
                          auto is_it) -> std::optional<std::size_t> {
    const auto found = std::ranges::find_if(steps.rbegin(), steps.rend(), is_it);
    return found == steps.rend() ? std::nullopt : std::optional(steps.rend() - found - 1);
  };
  const auto has_the_op = [&](const Step& step) { return op_name(step) == op; };
  const std::vector<Step>* steps = &program_of(failure).steps;
  failure.step = last_of(*steps, has_the_op);
  if (failure.step) return true;
  const auto has_function = [](const Step& step) { return step.function != nullptr; };
  failure.step = last_of(*steps, has_function);
  Failure::Inside& inside = failure.inside.emplace(Failure::Inside());
  while (const auto position = last_of(*steps, has_function)) {
    inside.transforms.push_back((*steps)[*position].op);
    inside.function = (*steps)[*position].function;
    steps = &inside.function->body.steps;
  }
  const auto position = last_of(*steps, has_the_op);
  inside.step = position.value_or(0);
  return position.has_value();
}

bool is_of_a_result(const FaultMatch& match) {
  return match.kinds.members().front() <= Mismatch::gradient;
}

/// A match that corrupts memory covers any damage under its condition, whatever it predicts of its
/// own values.
bool has_only_a_condition(const FaultMatch& match) {
  return match.corrupts_memory ||
         (!match.predicts() && (match.message.empty() || match.kinds.contains(Mismatch::crash)));
}

/// The library, but for one case, to which it gives another answer.
class MutatedLibrary : public Adapter {
 public:
  MutatedLibrary(Adapter& library, const Case& content, Observation answer)
      : library_(&library), text_(format_case({content})), answer_(std::move(answer)) {}

  [[nodiscard]] const Declaration& declaration() const override { return library_->declaration(); }
  Observation run(const Case& content) override {
    return format_case({content}) == text_ ? answer_ : library_->run(content);
  }
  void hurry(bool hurried) override { library_->hurry(hurried); }

 private:
  Adapter* library_;
  std::string text_;
  Observation answer_;
};

/// Whether some wrong value of its case is the same in every run. Otherwise they all come from
/// uninitialised memory, which may hold anything.
bool has_lasting_values(const KnownFault& fault) {
  return std::ranges::all_of(fault.observed, [](const RecordedFailure& record) {
    return record.tensors.empty() || std::ranges::any_of(record.tensors, [](const auto& each) {
             const RecordedTensor& tensor = each.second;
             return tensor.array &&
                    (tensor.varies.empty() || tensor.varies.size() < tensor.array->values.size());
           });
  });
}

class Mutator {
 public:
  Mutator(Adapter& adapter, std::filesystem::path neighbours)
      : adapter_(&adapter), examiner_(adapter), neighbours_(std::move(neighbours)) {}

  int run() {
    for (const KnownFault& fault : adapter_->declaration().known_faults) {
      try {
        if (fault.applies_to(examiner_.backend().name, examiner_.backend().version)) check(fault);
      } catch (const Unsupported&) {
        // A compiler inherits its library's entries, but supports fewer cases.
        if (!examiner_.backend().capabilities.compiles()) throw;
      }
    }
    fmt::print("{} mutated results, {} of them hidden\n", mutants_, hidden_);
    return hidden_ == 0 && mutants_ > 0 ? 0 : 1;
  }

 private:
  void complain(const KnownFault& fault, const std::string& complaint) {
    fmt::print("{}: {}\n", fault.id, complaint);
    ++hidden_;
  }

  void check(const KnownFault& fault) {
    const std::optional<Failure> failure = examiner_.examine_case(fault.example.content);
    if (failure && failure->signature.known != fault.id) complain(fault, "its case is not matched");
    if (!failure) fmt::print("{}: its case passes here\n", fault.id);
    if (failure && !std::ranges::all_of(fault.matches, has_only_a_condition) &&
        is_explained(fault, *failure))
      expect_new(fault, *failure, mutants_of(*failure));
    if (std::ranges::any_of(fault.matches, has_only_a_condition)) check_neighbour(fault, failure);
    if (std::ranges::any_of(fault.matches, is_of_a_result)) check_record(fault);
  }

  void check_record(const KnownFault& fault) {
    std::optional<Failure> own = untraced_failure_of(examiner_, fault.example.content);
    if (!own || own->trial.expected.refusal) return;
    if (!has_lasting_values(fault) || (fault.observed.empty() && fault.by_processor &&
                                       std::ranges::all_of(fault.matches, has_only_a_condition))) {
      fmt::print("{}: its case gives uninitialised memory, so no result of it is new\n", fault.id);
      return;
    }
    for (const auto& [name, observed] : mutants_of(*own)) {
      // Another entry may know a hang of this step.
      if (observed.outcome == Outcome::timed_out ||
          !judge(own->trial, observed, examiner_.backend()).difference)
        continue;
      ++mutants_;
      MutatedLibrary library(*adapter_, own->trial.content, observed);
      Examiner examiner(library);
      examiner.own_cases().uphold({{fault.id}});
      const auto changed = examiner.own_cases().changed.find(fault.id);
      if (changed == examiner.own_cases().changed.end() || !changed->second.signature.known.empty())
        complain(fault, fmt::format("its own case may give '{}'", name));
    }
  }

  /// Whether a match that says more than a condition covers it.
  [[nodiscard]] bool is_explained(KnownFault fault, const Failure& failure) const {
    std::erase_if(fault.matches, has_only_a_condition);
    Declaration alone = examiner_.backend();
    alone.known_faults = {std::move(fault)};
    return !blame(failure, failure.step, alone).signature.known.empty();
  }

  void check_neighbour(const KnownFault& fault, const std::optional<Failure>& failure) {
    const Case content = read_case(neighbours_ / (fault.id + ".json")).content;
    if (examiner_.examine_case(content)) complain(fault, "its neighbour fails by itself");
    Failure neighbour{.trial = trials_for(content, examiner_.backend()).front()};
    neighbour.observed = right_observation(neighbour.trial);
    neighbour.difference.tensor = last_tensor(neighbour.trial);
    const std::string op = failure ? failure->signature.op : fault.matches[0].ops[0];
    if (!point_at(op, neighbour))
      throw std::runtime_error("the neighbour of " + fault.id + " has no " + op);

    Mutants mutants = mutants_of(neighbour);
    if (failure && failure->observed.outcome != Outcome::completed)
      mutants["the same ending"] = failure->observed;
    expect_new(fault, neighbour, mutants);
  }

  void expect_new(const KnownFault& fault, const Failure& original, const Mutants& mutants) {
    for (const auto& [name, observed] : mutants) {
      const auto difference = judge(original.trial, observed, examiner_.backend()).difference;
      if (!difference) continue;  // It happens to be right.
      ++mutants_;
      const Failure mutated = blame({.trial = original.trial,
                                     .observed = observed,
                                     .difference = *difference,
                                     .inside = original.inside},
                                    original.step, examiner_.backend());
      if (!mutated.signature.known.empty())
        complain(fault, fmt::format("'{}' is taken for {}", name, mutated.signature.known));
    }
  }

  Adapter* adapter_;
  Examiner examiner_;
  std::filesystem::path neighbours_;
  int mutants_ = 0;
  int hidden_ = 0;
};

}  // namespace
}  // namespace tensorcheck

int main(int argc, char** argv) {
  const std::vector<std::string> args(argv, argv + argc);
  try {
    const auto adapter =
        tensorcheck::open_backend(args.at(1), {.python = argc > 3 ? args[3] : "", .timeout = 60});
    return tensorcheck::Mutator(*adapter, args.at(2)).run();
  } catch (const std::exception& error) {
    fmt::print("{}\n", error.what());
    return 2;
  }
}
