#include "training/mistakes.hpp"

#include <fmt/format.h>

#include "output/text.hpp"

namespace tensorcheck::training {
namespace {

constexpr std::string_view weigh_by_items =
    "Sum the loss over each micro-batch, and divide by the number of items in the whole window.";
constexpr std::string_view step_on_left_overs =
    "Step after the last micro-batch of an epoch too, on the items that are left, and zero the "
    "gradient.";
constexpr std::string_view clip_once =
    "Clip the gradient's norm once, after the window's last backward call and any division, just "
    "before the step.";
constexpr std::string_view unscale_once =
    "Divide the accumulated gradient by the loss scale once, before the clip and the step.";
constexpr std::string_view count_items =
    "Multiply each row's loss by its mask, and divide by the sum of the masks over the window.";

}  // namespace

// clang-format off
const std::vector<Mistake>& all_mistakes() {
  static const std::vector<Mistake> mistakes{
      {"mean-of-means", {},
       {{Weighing::mean_of_means, "The loop takes a plain average of the micro-batch means, so a row of a small micro-batch weighs more than a row of a large one."},
        {Weighing::mean_of_nonempty_means, "The loop takes a plain average of the means of the micro-batches that have items, so a row of a small one weighs more than a row of a large one."}},
       weigh_by_items, "weighting=mean_of_means"},
      {"sum-of-means", {},
       {{Weighing::sum_of_means, "The loop adds up the micro-batch means and never averages them, so the step grows with the window."}},
       weigh_by_items},
      {"sum-not-averaged", {},
       {{Weighing::sum, "The loop sums the gradients of all rows and never divides by their number."}},
       weigh_by_items},
      {"sum-over-micro-batches", {},
       {{Weighing::sum_over_window, "The loop divides the summed gradient by the window, and not by the number of rows."},
        {Weighing::sum_over_length, "The loop divides the summed gradient by the number of micro-batches, and not of rows."}},
       weigh_by_items},
      {"divided-by-window-again", {},
       {{Weighing::again_by_window, "The loop has the right mean, and divides it by the window again."},
        {Weighing::again_by_length, "The loop has the right mean, and divides it again by the number of micro-batches in the window."}},
       "A loss that is divided by the window's items needs no other division: remove it."},
      {"one-size-for-all", {},
       {{Weighing::like_the_first, "The loop counts every micro-batch of a window as having the size of the first."},
        {Weighing::like_the_last, "The loop counts every micro-batch of a window as having the size of the last."},
        {Weighing::over_the_last, "The loop divides the window's summed gradient by the size of the last micro-batch alone."}},
       weigh_by_items},
      {"first-micro-batch-only", {},
       {{Weighing::first_mean, "The loop steps on the first micro-batch of each window only."},
        {InScript::side_buffer_keeps_the_first, "The loop collects the gradient outside .grad, and some or all parameters get back only that of the first micro-batch."}},
       "Add every micro-batch's gradient to the window's."},
      {"last-micro-batch-only", {},
       {{Weighing::last_mean, "The loop steps on the last micro-batch of each window only: the earlier gradients are overwritten or zeroed."},
        {Weighing::last_share, "The loop keeps only the last micro-batch of each window, divided by the items of the whole window: the earlier gradients are overwritten or zeroed."},
        {Weighing::last_mean_over_length, "The loop keeps only the last micro-batch of each window, as a mean divided by the number of micro-batches: the earlier gradients are overwritten or zeroed."},
        {InScript::backward_on_last_only, "The loop computes a loss for every micro-batch, but calls backward only on the last of each window.",
         "Call backward on the loss of every micro-batch."}},
       "Add each micro-batch's gradient to the earlier ones, and zero it only after the step."},
      {"loss-not-halved", {},
       {{Objective::squares, "The loop takes twice the gradient, as if the loss were the mean squared error and not half of it."}},
       "Use half the mean squared error, whose gradient is x.T @ (x @ weights - y) / n."},

      {"padded-rows-counted", {},
       {{Padding::to_longest_in_window, "The loop counts padding: each micro-batch counts as many rows as the longest of its window."},
        {Padding::to_longest_of_all, "The loop counts padding: each micro-batch counts as many rows as the longest of all."}},
       "Count only the real rows."},
      {"rows-for-items", Tag::masks,
       {{Masking::divides_by_rows, "The loop divides by the number of rows, masked padding included, in place of the unmasked items."},
        {Masking::weighs_by_rows, "The loop weighs each micro-batch's mean by its rows, masked padding included, in place of its unmasked items."}},
       count_items},
      {"padding-counted", Tag::masks,
       {{Masking::ignored, "The loop ignores the masks: padding counts in the loss and in its divisor."},
        {Masking::only_counts, "The loop counts masked padding in the loss, though not in its divisor."}},
       count_items},
      {"zero-over-zero", Tag::fully_masked,
       {{NoItems::divides_by_zero, "The loop takes the mean of a fully masked micro-batch, which is 0/0, and the NaN reaches the weights."}},
       weigh_by_items},

      {"boundary-off-by-one", {},
       {{Boundary::after_the_first, "The window boundary is off by one: the loop steps after the very first micro-batch, as `i % window == 0` does."},
        {Boundary::first_is_longer, "The window boundary is off by one: the first window takes one micro-batch too many."},
        {Boundary::first_is_shorter, "The window boundary is off by one: the first window takes one micro-batch too few."},
        {Boundary::all_longer, "The window boundary is off by one: each window takes one micro-batch too many."},
        {Boundary::all_shorter, "The window boundary is off by one: each window takes one micro-batch too few."},
        {Boundary::ends_early, "The window boundary is off by one: the last micro-batch of each full window is left out."},
        {Boundary::ends_late, "The window boundary is off by one: each window also takes the first micro-batch of the next."},
        {InScript::inverted_boundary, "The window boundary is inverted: the loop steps when it should wait, as `if i % window` does, so no window is as long as its divisor."}},
       "With i counted from 0, step when `(i + 1) % window == 0`, and after the last micro-batch."},
      {"step-per-micro-batch", {},
       {{Boundary::each_mean, "The loop takes a step after every micro-batch, and so does not accumulate."},
        {Boundary::each_share, "The loop takes a step after every micro-batch, on that one's share of the window, so the later ones see changed weights."}},
       "Leave the weights as they are until the window's last micro-batch, and step once."},
      {"short-window-divided-by-window", {},
       {{ShortWindow::full_length, "The loop divides a short window, such as the last, as if it held a full window of micro-batches, so that step is too small."}},
       "Divide by the number of micro-batches or items that the short window has.", "last_window=padded"},
      {"last-window-dropped", {},
       {{LeftOver::dropped, "The loop drops a short last window: the micro-batches after the last full window never make a step."}},
       step_on_left_overs, "last_window=dropped"},
      {"last-window-carried", Tag::epochs,
       {{LeftOver::carried, "The loop carries a short last window into the next epoch, whose first micro-batches fill it up. What is left at the very end makes no step."},
        {LeftOver::carried_and_flushed, "The loop carries a short last window into the next epoch, whose first micro-batches fill it up. What is left at the very end makes a step."}},
       step_on_left_overs, "last_window=carried"},
      {"last-window-leaked", Tag::epochs,
       {{LeftOver::leaks_gradient, "The loop neither steps on a short last window nor zeroes it, so its gradient leaks into the next epoch's first step."},
        {LeftOver::leaks_sum, "The loop neither steps on a short last window nor zeroes it, so its summed gradient leaks, uncounted, into the next epoch's first step."},
        {LeftOver::leaks_sum_and_count, "The loop neither steps on a short last window nor zeroes it, so its rows leak into the next epoch's first step, on top of a full window."}},
       step_on_left_overs},
      {"never-zeroed", {},
       {{Residue::gradient, "The loop never zeroes the gradient, so each step repeats the gradients of all earlier windows."},
        {Residue::used_gradient, "The loop never zeroes the gradient, so each step repeats the unscaled and clipped gradient of the one before."},
        {Residue::sum, "The loop resets its count after a step but never zeroes the summed gradient, so each step repeats all earlier rows."},
        {Residue::sum_and_count, "The loop never zeroes the summed gradient or its count, so each step averages over all rows so far."},
        {Residue::used_sum, "The loop never zeroes the gradient, so that of one step is the start of the next window's sum."},
        {InScript::not_zeroed_between_steps, "The gradient of some or all parameters is not zeroed between two steps, so the second repeats the first's.",
         "Zero the gradient of each of the optimizer's parameters after each step. To accumulate, step only at the end of a window."}},
       "Zero the gradient, and any count, after each step."},

      {"clipped-per-micro-batch", Tag::clipping,
       {{Clipping::each_share, "The loop clips each micro-batch's part of the gradient on its own."},
        {Clipping::each_mean, "The loop clips each micro-batch's mean gradient on its own."},
        {Clipping::each_sum, "The loop clips each micro-batch's summed gradient on its own."}},
       clip_once},
      {"clipped-running-sum", Tag::clipping,
       {{Clipping::running_gradient, "The loop clips the running sum after every micro-batch, so the earlier ones are scaled down again and again."},
        {Clipping::running_sum, "The loop clips the running sum after every micro-batch, and divides afterwards."}},
       clip_once},
      {"clipped-before-dividing", Tag::clipping,
       {{Clipping::before_dividing, "The loop clips the window's summed gradient, and divides afterwards."}},
       clip_once},
      {"clipped-by-value", Tag::clipping,
       {{Clipping::by_value, "The loop clips each element of the gradient, and not its norm."}},
       clip_once},
      {"never-clipped", Tag::clipping,
       {{Clipping::never, "The loop takes `clip_norm` and never clips."},
        {InScript::clips_nothing, "This clip meets no gradient: its parameters are a generator that is used up, or it comes before the backward calls.",
         "Pass model.parameters() afresh, or a list, between the window's last backward call and the step."}},
       clip_once},
      {"clipped-before-unscaling", Tag::loss_scale,
       {{ClipOrder::before_unscaling, "The loop clips before unscaling, so the limit is in effect divided by the loss scale."}},
       unscale_once},
      {"never-unscaled", Tag::loss_scale,
       {{Unscaling::never, "The loop scales the loss and never unscales the gradient."}},
       unscale_once},
      {"unscaled-twice", Tag::loss_scale,
       {{Unscaling::twice, "The loop unscales the gradient twice, or unscales one that was never scaled."}},
       unscale_once},
      {"overflow-not-skipped", Tag::skipped_window,
       {{Overflow::stepped, "The loop steps on a gradient that is not finite."},
        {Overflow::advances_schedule, "The loop skips a step whose gradient is not finite, but advances the schedule."}},
       "If the gradient is not finite, zero it and leave the weights and every state as they are."},

      {"schedule-per-micro-batch", Tag::schedule,
       {{Schedule::after_each, "The loop advances the learning-rate schedule after every micro-batch."},
        {Schedule::before_each, "The loop advances the learning-rate schedule before every micro-batch."},
        {Schedule::all_after_step, "The loop advances the learning-rate schedule, after a step, once for every micro-batch."},
        {InScript::rate_changed, "The loop sets another learning rate between two micro-batches of a window, somewhere before this line.",
         "Set the rate once for each step, by the number of steps."}},
       "Advance the schedule once, after each step of the optimizer."},
      {"schedule-before-step", Tag::schedule,
       {{Schedule::early, "The loop advances the schedule before the step, so the first learning rate is never used."}},
       "Advance the schedule once, after each step of the optimizer."},
      {"decay-per-micro-batch", Tag::weight_decay,
       {{Decay::added_for_each, "The loop adds the weight decay to the gradient once for every micro-batch."},
        {Decay::after_each, "The loop applies the weight decay to the weights after every micro-batch."},
        {Decay::before_each, "The loop applies the weight decay to the weights before every micro-batch."}},
       "Add `weight_decay * weights` to the gradient once, in the step."},
      {"decay-decoupled", Tag::weight_decay,
       {{Decay::decoupled, "The loop applies the weight decay to the weights, past the optimizer's state, as AdamW does."}},
       "Add `weight_decay * weights` to the gradient, or declare sgd_decay or adam_decay as decoupled."},
      {"decay-coupled", Tag::weight_decay,
       {{Decay::coupled, "The loop adds the weight decay to the gradient, as PyTorch's SGD and Adam do."}},
       "Apply it to the weights, past the optimizer's state, or declare sgd_decay or adam_decay as coupled."},
      {"momentum-per-micro-batch", Tag::momentum,
       {{Momentum::takes_each_share, "The loop advances the momentum for every micro-batch, with that one's part of the gradient."},
        {Momentum::takes_each_mean, "The loop advances the momentum for every micro-batch, with that one's mean gradient."},
        {Momentum::fades_for_each, "The loop lets the momentum fade once for every micro-batch."}},
       "Advance the momentum once in each step, with the window's whole gradient."},
      {"adam-counter-per-micro-batch", Tag::adam,
       {{AdamCounter::per_micro_batch, "The loop advances Adam's step counter for every micro-batch, so the bias correction ends too soon."}},
       "Advance the counter once in each step."},

      {"unweighted-mean-over-ranks", Tag::ranks,
       {{RankWeighing::mean_of_all, "The loop takes an unweighted mean over the ranks, so a row weighs more on a rank that has few."},
        {RankWeighing::mean_of_busy, "The loop takes an unweighted mean over the ranks that have a micro-batch, so a row weighs more on a rank that has few."}},
       "Sum the counts over the ranks, and divide each rank's summed loss by that. DDP averages the gradients, so there also multiply the loss by the number of ranks."},
      {"sum-over-ranks", Tag::ranks,
       {{RankWeighing::sum, "The loop adds up the mean gradients of the ranks, and never averages them."}},
       "Sum the counts over the ranks, and divide each rank's summed loss by that. DDP averages the gradients, so there also multiply the loss by the number of ranks."},
      {"divided-by-ranks-again", Tag::ranks,
       {{RankDivision::again, "The loop divides by the number of ranks again, after a count that already covers them all."}},
       "Sum the gradients over the ranks; if the framework averages them, multiply the loss by their number."},

      {"not-as-declared", {},
       {{Weighing::by_items, "The loop weighs every row alike, as the full batch does, but is declared to average the micro-batch means."},
        {ShortWindow::own_length, "The loop divides a short window by what it holds, but is declared to pad it."},
        {LeftOver::stepped, "The loop steps on a short last window, but is declared not to."}},
       "Remove the declaration."},

      // Only a real script can make these.
      {"miscounted-items", {},
       {{InScript::counted_before_shift, "The loop divides by one item too many for each sequence, as when the labels are counted before they are shifted, so every step is too small."},
        {InScript::counted_too_many, "The loop divides by a count that includes targets which the loss ignores or never gets, as when labels are counted before they are shifted, so its steps are too small, each by another factor."},
        {InScript::class_weights_not_counted, "The loss has class weights, but the loop divides by the number of items, where the joined batch divides by the sum of their weights.",
         "Sum the loss over each micro-batch, and divide by the sum of the class weights of the window's targets."}},
       "Divide by the number of targets that the loss really gets and does not ignore, over the whole window."},
      {"weighed-by-place", {},
       {{InScript::weighed_by_place, "A micro-batch weighs more or less for its place in the window, in the same way at each step."}},
       "Treat every micro-batch alike: divide its summed loss by the number of items in the whole window."},
      {"zeroed-inside-window", {},
       {{InScript::zeroed_inside_window, "The loop zeroes the gradient inside the window, so the micro-batches before that are lost."},
        {InScript::zeroed_before_step, "The loop zeroes the gradient between the last backward call and the step, which so gets nothing."}},
       "Zero the gradient only after the step, or before the window's first backward call."},
      {"ranks-not-synchronised", {},
       {{InScript::ranks_not_synchronised, "The ranks step on different gradients, so their copies of the model drift apart."}},
       "Take the window's last forward and backward call outside no_sync(), and through the DDP wrapper; or reduce the gradients before the step."},
      {"clipped-twice", {},
       {{InScript::clipped_twice, "The loop clips a parameter's gradient more than once in a window."}},
       clip_once},
      {"clipped-before-synchronising", {},
       {{InScript::clipped_before_synchronising, "The loop clips each rank's part of the gradient on its own."}},
       "Reduce the gradients over the ranks, and then clip them by the norm of the whole."},
      {"parameters-moved", {},
       {{InScript::parameters_moved, "The loop changes the parameters inside a window, so the micro-batches do not see the same model."}},
       "Leave the parameters as they are until the window's last micro-batch, and change them once, with the step."},
      {"half-precision-buffer", {},
       {{InScript::narrow_buffer, "The loop accumulates in a 16-bit dtype, which rounds the later micro-batches away: the sum is off by more than one of them."}},
       "Keep the parameters in float32 and compute under autocast, or add the gradients up in a float32 buffer."},
      {"coupled-items", {},
       {{InScript::rows_paired, "The loss scores each row against the others of its micro-batch, so a row meets fewer negatives than in the full batch."},
        {InScript::statistic_of_rows, "The loss is a ratio or a spread of sums over the micro-batch, as a Dice loss is, so no weights give the full batch's gradient.",
         "Take it for each row and average the rows, or sum its parts over the whole window first."},
        {InScript::experts_balanced, "The loss balances the experts over each micro-batch, which asks more than balance over the full batch.",
         "Count the tokens of each expert over the whole window, and divide the term by the window."}},
       "Cache the features of the whole window, and take each backward call on the loss over all of them."},
      {"repeated-gradient", {},
       {{InScript::repeated_gradient, "Each backward call takes the loss of the whole window, with cached features, so a parameter that acts after them gets its whole gradient each time."}},
       "Detach that parameter in all but one of the window's backward calls."},
  };
  return mistakes;
}
// clang-format on

const Mistake& mistake_of(const Symptom& symptom) {
  const auto found = std::ranges::find_if(all_mistakes(), [&](const Mistake& mistake) {
    return std::ranges::count(mistake.forms, symptom, &Form::symptom) > 0;
  });
  if (found == all_mistakes().end()) throw std::logic_error("a symptom of no mistake");
  return *found;
}

const Form& form_of(const Symptom& symptom) {
  return *std::ranges::find(mistake_of(symptom).forms, symptom, &Form::symptom);
}

std::string_view fix_for(const Symptom& symptom) {
  const std::string_view own = form_of(symptom).fix;
  return own.empty() ? mistake_of(symptom).fix : own;
}

std::vector<std::string> advice_on(const Symptom& symptom, const std::string& remark) {
  const std::string fix = fmt::format("To fix it: {}", fix_for(symptom));
  std::vector<std::string> lines;
  for (const std::string& paragraph : {std::string(form_of(symptom).does), remark, fix})
    std::ranges::move(wrapped(paragraph, "  "), std::back_inserter(lines));
  return lines;
}

Behaviour intended_behaviour(const Conventions& conventions) {
  Behaviour intended;
  for (const Algorithm optimizer : {Algorithm::sgd, Algorithm::adam})
    intended.decoupling.insert_if(conventions.decouples_decay(optimizer), optimizer);
  if (conventions.weighting == Weighting::mean_of_means)
    intended = intended.with(Weighing::mean_of_means);
  switch (conventions.last_window) {
    case LastWindow::padded: return intended.with(ShortWindow::full_length);
    case LastWindow::dropped: return intended.with(LeftOver::dropped);
    case LastWindow::carried: return intended.with(LeftOver::carried);
    default: return intended;
  }
}

std::vector<Behaviour> behaviours_with(const std::vector<std::string>& ids,
                                       const Behaviour& intended) {
  std::vector<std::string_view> valid;
  for (const auto& [mistake, choice] : wrong_choices()) {
    if (valid.empty() || valid.back() != mistake->id) valid.push_back(mistake->id);
  }
  std::vector<Behaviour> behaviours{intended};
  for (const std::string& id : ids) {
    std::vector<Behaviour> more;
    for (const auto& [mistake, choice] : wrong_choices()) {
      if (mistake->id != id) continue;
      for (const Behaviour& each : behaviours) more.push_back(each.with(choice));
    }
    if (more.empty()) throw_unknown_name("mistake", id, valid);
    behaviours = std::move(more);
  }
  return behaviours;
}

const std::vector<WrongChoice>& wrong_choices() {
  static const std::vector<WrongChoice> all = [] {
    std::vector<WrongChoice> choices;
    for (const Mistake& mistake : all_mistakes()) {
      for (const Form& form : mistake.forms) {
        if (const auto* choice = std::get_if<Choice>(&form.symptom))
          choices.push_back({&mistake, *choice});
      }
    }
    return choices;
  }();
  return all;
}

std::vector<WrongChoice> mistakes_in(const Behaviour& behaviour, const Behaviour& intended) {
  std::vector<WrongChoice> made;
  std::ranges::copy_if(wrong_choices(), std::back_inserter(made), [&](const WrongChoice& each) {
    return behaviour.has(each.choice) && !intended.has(each.choice);
  });
  return made;
}

}  // namespace tensorcheck::training
