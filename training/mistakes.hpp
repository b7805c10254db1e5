// The catalogue of accumulation mistakes, for the diagnosis of a loop and for `watch`. A mistake
// has an id that users see and store, and one or more forms.
#pragma once

#include <tensorcheck/conventions.hpp>

#include "training/behaviour.hpp"

namespace tensorcheck::training {

/// The forms that `watch` recognises in a real script, and that the diagnosis cannot simulate.
enum class InScript : std::uint8_t {
  counted_before_shift,
  counted_too_many,
  class_weights_not_counted,
  weighed_by_place,
  zeroed_inside_window,
  zeroed_before_step,
  ranks_not_synchronised,
  clipped_twice,
  clipped_before_synchronising,
  parameters_moved,
  backward_on_last_only,
  not_zeroed_between_steps,
  rate_changed,
  clips_nothing,
  inverted_boundary,
  side_buffer_keeps_the_first,
  narrow_buffer,
  rows_paired,
  statistic_of_rows,
  experts_balanced,
  repeated_gradient,
};

/// Names one form of one mistake, as `Weighing::mean_of_means` and `InScript::clipped_twice` do.
using Symptom = std::variant<Choice, InScript>;
using Symptoms = std::vector<Symptom>;

struct Form {
  Symptom symptom;
  std::string_view does;  ///< What the loop does, in a sentence for the user.
  std::string_view fix;   ///< Empty if the mistake's own fix applies.
};

struct Mistake {
  std::string_view id;
  std::optional<Tag> option;  ///< The option that a training case needs to show it, if any.
  std::vector<Form> forms;
  std::string_view fix;
  std::string_view convention;  ///< The setting that declares its first form as intended, if any.
};

const std::vector<Mistake>& all_mistakes();

const Mistake& mistake_of(const Symptom& symptom);
const Form& form_of(const Symptom& symptom);
std::string_view fix_for(const Symptom& symptom);

/// The indented lines of a report: what the loop does, the remark if there is one, and the fix.
std::vector<std::string> advice_on(const Symptom& symptom, const std::string& remark = "");

/// A form of a mistake that can be simulated.
struct WrongChoice {
  const Mistake* mistake;
  Choice choice;
};

/// All of them, in the order of the catalogue.
const std::vector<WrongChoice>& wrong_choices();

/// Each way in which `behaviour` departs from `intended`.
std::vector<WrongChoice> mistakes_in(const Behaviour& behaviour, const Behaviour& intended);

/// What a loop with these conventions is meant to do.
Behaviour intended_behaviour(const Conventions& conventions);

/// The behaviours that make all of these mistakes, one for each combination of their forms. Throws
/// an InputError for an id that is unknown or cannot be simulated.
std::vector<Behaviour> behaviours_with(const std::vector<std::string>& ids,
                                       const Behaviour& intended);

}  // namespace tensorcheck::training
