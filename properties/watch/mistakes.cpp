#include "properties/watch/mistakes.hpp"

#include <fmt/format.h>

#include <tensorcheck/error.hpp>

#include "properties/diagnosis/mistakes.hpp"

namespace tensorcheck::watch {
namespace {

constexpr std::string_view count_what_the_loss_counts =
    "Divide by the number of targets that the loss really gets and does not ignore, over the "
    "whole window.";
constexpr std::string_view zero_after_step =
    "Zero the gradient only after the step, or before the window's first backward call.";

}  // namespace

// clang-format off
const Name counted_before_shift{"miscounted-items",
    "It divides by one item too many for each sequence, as when the labels are counted before they are shifted, so every step is too small.",
    count_what_the_loss_counts};
const Name counted_too_many{"miscounted-items",
    "It divides by a count that includes targets which the loss ignores, so its steps are too small, each by another factor.",
    count_what_the_loss_counts};
const Name class_weights_not_counted{"miscounted-items",
    "Its loss has class weights, but it goes by the number of items, where the joined batch divides by the sum of their weights.",
    "Sum the loss over each micro-batch, and divide by the sum of the class weights of the window's targets."};
const Name weighed_by_place{"weighed-by-place",
    "A micro-batch weighs more or less for its place in the window, in the same way at each step.",
    "Treat every micro-batch alike: divide its summed loss by the number of items in the whole window."};
const Name zeroed_inside_window{"zeroed-inside-window",
    "It zeroes the gradient inside the window, so the micro-batches before that are lost.",
    zero_after_step};
const Name zeroed_before_step{"zeroed-inside-window",
    "It zeroes the gradient between the last backward call and the step, which so gets nothing.",
    zero_after_step};
const Name ranks_not_synchronised{"ranks-not-synchronised",
    "The ranks step on different gradients, so their copies of the model drift apart.",
    "Take the window's last forward and backward call outside no_sync(), and through the DDP wrapper; or reduce the gradients before the step."};
const Name clipped_twice{"clipped-twice",
    "It clips a parameter's gradient more than once in a window.",
    "Clip once, by the norm of the window's whole mean gradient, just before the step."};
const Name clipped_before_synchronising{"clipped-before-synchronising",
    "It clips each rank's part of the gradient on its own.",
    "Reduce the gradients over the ranks, and then clip them by the norm of the whole."};
const Name parameters_moved{"parameters-moved",
    "It changes the parameters inside a window, so the micro-batches do not see the same model.",
    "Leave the parameters as they are until the window's last micro-batch, and change them once, with the step."};
const Name only_last_goes_back{"last-micro-batch-only",
    "It computes a loss for every micro-batch, but calls backward only on the last of each window.",
    "Call backward on the loss of every micro-batch."};
const Name left_over{"never-zeroed",
    "The gradient of some or all parameters is not zeroed between two steps, so the second repeats the first's.",
    "Zero the gradient of each of the optimizer's parameters after each step. To accumulate, step only at the end of a window."};
const Name rate_changed{"schedule-per-micro-batch",
    "It sets another learning rate between two micro-batches of a window, somewhere before this line.",
    "Set the rate once for each step, by the number of steps."};
const Name clips_nothing{"never-clipped",
    "This clip meets no gradient: its parameters are a generator that is used up, or it comes before the backward calls.",
    "Pass model.parameters() afresh, or a list, between the window's last backward call and the step."};
const Name inverted_boundary{"boundary-off-by-one",
    "Its window boundary is inverted: it steps when it should wait, as `if i % window` does, so no window is as long as its divisor.",
    name_for(diagnosis::Boundary::after_the_first).cure};
const Name side_buffer_keeps_the_first{"first-micro-batch-only",
    "It collects the gradient outside .grad, and some or all parameters get back only that of the first micro-batch.",
    "Add every micro-batch's gradient to the window's."};
const Name narrow_buffer{"half-precision-buffer",
    "It accumulates in a 16-bit dtype, which rounds the later micro-batches away: the sum is off by more than one of them.",
    "Keep the parameters in float32 and compute under autocast, or add the gradients up in a float32 buffer."};
const Name rows_paired{"coupled-items",
    "It scores each row against the others of its micro-batch, so a row meets fewer negatives than in the full batch.",
    "Cache the features of the whole window, and take each backward call on the loss over all of them."};
const Name statistic_of_rows{"coupled-items",
    "It is a ratio or a spread of sums over the micro-batch, as a Dice loss is, so no weights give the full batch's gradient.",
    "Take it for each row and average the rows, or sum its parts over the whole window first."};
const Name experts_balanced{"coupled-items",
    "It balances the experts over each micro-batch, which asks more than balance over the full batch.",
    "Count the tokens of each expert over the whole window, and divide the term by the window."};
const Name repeated_gradient{"repeated-gradient",
    "Each backward call takes the loss of the whole window, with cached features, so a parameter that acts after them gets its whole gradient each time.",
    "Detach that parameter in all but one of the window's backward calls."};
// clang-format on

Name name_for(const diagnosis::Habit& habit) {
  for (const diagnosis::Mistake& mistake : diagnosis::all_mistakes()) {
    const auto form = std::ranges::find(mistake.forms, habit, &diagnosis::Form::habit);
    if (form != mistake.forms.end())
      return {mistake.id, form->does, mistake.mend, mistake.convention};
  }
  throw std::logic_error("a habit that is no mistake has no name");
}

void Intent::declare(std::string_view setting) {
  const std::size_t equals = setting.find('=');
  if (equals == std::string_view::npos)
    throw InputError(fmt::format("--convention takes NAME=VALUE, not '{}'", setting));
  const std::string name(setting.substr(0, equals)), value(setting.substr(equals + 1));
  if (name != "intended") {
    set_convention(conventions, name, value);
    return;
  }
  std::vector<std::string_view> ids{counted_before_shift.id, weighed_by_place.id,
                                    zeroed_inside_window.id, ranks_not_synchronised.id,
                                    clipped_twice.id,        clipped_before_synchronising.id,
                                    parameters_moved.id,     narrow_buffer.id,
                                    rows_paired.id,          repeated_gradient.id};
  for (const diagnosis::Mistake& mistake : diagnosis::all_mistakes()) ids.push_back(mistake.id);
  if (std::ranges::count(ids, value) == 0) throw_unknown_name("mistake", value, ids);
  mistakes.push_back(value);
}

}  // namespace tensorcheck::watch
