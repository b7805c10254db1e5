#include "training/watch/weights/history.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace tensorcheck::training::watch {
namespace {

/// If this many windows have the same uneven weights, that is no accident.
constexpr Index repeats_of_a_pattern = 3;

constexpr std::string_view follows_no_count =
    "its weights follow no count. They may depend on the model's output, a reward or a schedule";
constexpr std::string_view shows_no_division =
    "nothing is seen to divide it by the number of micro-batches. It weighs too much, unless that "
    "division is folded into its coefficient";
constexpr std::string_view may_be_gathered =
    "its items depend on each other, and it is not seen whether they are those of all ranks";

/// What a reading has to assume to explain a window, the cheapest first. The reading with the least
/// total cost is taken.
enum class Assumption : std::uint8_t {
  none,
  mistake,
  unlikely_reading,
  factor,
  factor_and_mistake,
  pattern,
  unexplained
};

/// The most frequent value and its count. Of equally frequent ones, the largest.
std::pair<double, Index> mode_of(std::vector<double> values, const Reading& reading) {
  std::ranges::sort(values);
  std::pair<double, Index> best{1, 0};
  for (auto first = values.begin(); first != values.end();) {
    const auto last = std::find_if(first + 1, values.end(),
                                   [&](double each) { return !reading.is_near(each, *first); });
    if (last - first >= best.second) best = {*first, last - first};
    first = last;
  }
  return best;
}

/// Whether the micro-batches of two windows weigh the same, place by place.
bool repeats(const Reading& one, const Reading& other) {
  const auto same_by = [&](const auto& measure) {
    const auto is_near = [&](double x, double y) { return one.is_near(x, y); };
    return std::ranges::equal(one.parts, other.parts, is_near, measure, measure);
  };
  const double growth = Counts(other).items / Counts(one).items;
  const auto is_like = [&](const Part& x, const Part& y) {
    return one.is_near(x.weight, y.weight * growth);
  };
  return !one.parts.empty() &&
         (same_by([](const Part& part) { return part.weight * part.items; }) ||
          std::ranges::equal(one.parts, other.parts, is_like));
}

/// Judges all windows of one term under one reading.
class TermJudge {
 public:
  TermJudge(std::span<const LossTerm> windows, std::size_t place, const Intent& intent)
      : windows_(windows), intent_(&intent) {
    static const Reading none;
    for (const LossTerm& term : windows) {
      readings_.push_back(place < term.readings.size() ? &term.readings[place] : &none);
      fits_.push_back(fit_of(*readings_.back(), intent));
    }
    find_what_is_usual();
    const bool inverted = is_inverted();
    if (inverted) usual_.factor = 1;
    count_explanations();
    for (std::size_t i = 0; i < windows.size(); ++i)
      judged_.push_back(inverted ? Judged{Assumption::mistake, {InScript::inverted_boundary}}
                                 : judge(i));
    // If half of the windows are unexplained, the others probably fit by chance. They still count
    // if their weights vary with the counts.
    if (2 * std::ranges::count(judged_, Assumption::unexplained, &Judged::assumption) >=
        std::ssize(windows)) {
      for (std::size_t i = 0; i < windows.size(); ++i) {
        if (!fits_[i] || fits_[i]->is_uniform) judged_[i] = {};
      }
    }
  }

  [[nodiscard]] Index cost() const {
    Index sum = 0;
    for (const Judged& each : judged_) sum += static_cast<Index>(each.assumption);
    return sum;
  }

  [[nodiscard]] History history() const {
    const auto is_single = [](const LossTerm& term) { return term.parts == 1 && term.unused == 0; };
    const bool accumulates = !std::ranges::all_of(windows_, is_single);
    const bool is_coupled = 2 * std::ranges::count(windows_, Coupling::none, &LossTerm::coupling) <
                            std::ssize(windows_);
    const bool is_divided = shows_division();
    // Then no coefficient can stand for the division, which would have to vary with the window.
    const bool follows_length = std::ranges::any_of(judged_, [](const Judged& each) {
      return each.mistakes == Symptoms{ShortWindow::full_length};
    });
    History history{.factor = usual_.factor};
    history.factor_varies = usual_.factor == 1 && std::ranges::count(judged_, Assumption::factor,
                                                                     &Judged::assumption) > 0;
    for (std::size_t i = 0; i < windows_.size(); ++i) {
      const LossTerm& term = windows_[i];
      Verdict verdict{readings_[i], judged_[i].mistakes};
      verdict.is_split = is_coupled && term.is_split && term.length > 1;
      if (is_coupled && term.is_split && term.length == 1) {
        verdict.gap = may_be_gathered;
      } else if (judged_[i].assumption == Assumption::unexplained) {
        // If the script never accumulates, any weights are those of the full batch.
        if (accumulates) verdict.gap = term.gap.empty() ? follows_no_count : term.gap;
      } else if (!is_divided && term.length > 1 && term.all_lack_division) {
        verdict.mistakes = {Weighing::sum_of_means};
        history.factor = 1;
      } else if (!is_divided && follows_length) {
        verdict.mistakes = term.length > 1 ? Symptoms{Weighing::sum_of_means} : Symptoms();
        history.factor = usual_.factor / usual_.length;
      } else if (!is_divided && term.length > 1 && verdict.mistakes.empty()) {
        verdict.gap = shows_no_division;
      }
      history.windows.push_back(std::move(verdict));
    }
    return history;
  }

 private:
  struct Judged {
    Assumption assumption = Assumption::unexplained;
    Symptoms mistakes;
  };

  template <class Choose, class Measure>
  [[nodiscard]] std::vector<double> measured(Choose choose, Measure measure) const {
    std::vector<double> values;
    for (std::size_t i = 0; i < windows_.size(); ++i) {
      if (fits_[i] && choose(i)) values.push_back(measure(i));
    }
    return values;
  }

  template <class Choose>
  [[nodiscard]] std::size_t fitted(Choose choose) const {
    return measured(choose, [](std::size_t) { return 0.0; }).size();
  }

  [[nodiscard]] std::vector<Symptoms> explanations(std::size_t i) const {
    if (!fits_[i]) return {};
    return explanations_of(windows_[i], *readings_[i], *fits_[i], usual_, *intent_);
  }

  /// Two mistakes may give one window the same factor by chance. The one that fits more is taken.
  [[nodiscard]] std::optional<Symptoms> explanation(std::size_t i) const {
    const std::vector<Symptoms> all = explanations(i);
    if (all.empty()) return std::nullopt;
    return std::ranges::max(all, {},
                            [&](const Symptoms& each) { return windows_fitted_.at(each); });
  }

  void count_explanations() {
    for (std::size_t i = 0; i < windows_.size(); ++i) {
      const std::vector<Symptoms> all = explanations(i);
      for (const Symptoms& each : std::set(all.begin(), all.end())) ++windows_fitted_[each];
    }
  }

  void find_what_is_usual() {
    const auto length = [&](std::size_t i) { return static_cast<double>(windows_[i].length); };
    const auto factor = [&](std::size_t i) { return fits_[i]->factor; };
    std::vector<double> lengths = measured([&](std::size_t i) { return factor(i) == 1; }, length);
    if (lengths.empty()) lengths = measured([](std::size_t) { return true; }, length);
    usual_.length = mode_of(lengths, Reading()).first;
    const auto is_usual = [&](std::size_t i) { return length(i) == usual_.length; };
    const auto items = [&](std::size_t i) { return Counts(*readings_[i]).items; };
    usual_.items = mode_of(measured(is_usual, items), Reading()).first;

    const std::vector<double> factors = measured(is_usual, factor);
    const Reading* loosest = std::ranges::max(readings_, {}, &Reading::tolerance);
    const auto [most_common, times] = mode_of(factors, *loosest);
    if (2 * fitted([&](std::size_t i) { return is_usual(i) && !explanations(i).empty(); }) >
        factors.size())
      return;
    if (2 * times > std::ssize(factors)) {
      usual_.factor = most_common;
    } else {
      miscounts_ = 2 * fitted([&](std::size_t i) { return is_usual(i) && is_miscounted(i); }) >
                   factors.size();
    }
  }

  /// Detects `if i % window: step()`. It gives windows of one and of two micro-batches, all divided
  /// by the intended length.
  [[nodiscard]] bool is_inverted() const {
    const double window = std::round(usual_.length / usual_.factor);
    const auto of_length = [&](Index length) {
      return fitted([&](std::size_t i) {
        return windows_[i].length == length && windows_[i].is_in_every_call &&
               readings_[i]->is_near(fits_[i]->factor * window, static_cast<double>(length));
      });
    };
    return window > 2 && of_length(1) > 1 && of_length(2) > 1 &&
           10 * (of_length(1) + of_length(2)) >= 9 * windows_.size();
  }

  [[nodiscard]] Judged judge(std::size_t i) const {
    if (!fits_[i])
      return has_pattern(i) ? Judged{Assumption::pattern, {InScript::weighed_by_place}} : Judged();
    const auto with = [&](Symptoms mistakes) {
      Assumption assumption = mistakes.empty() ? Assumption::none : Assumption::mistake;
      if (readings_[i]->is_unlikely) assumption = Assumption::unlikely_reading;
      if (usual_.factor != 1)
        assumption = mistakes.empty() ? Assumption::factor : Assumption::factor_and_mistake;
      return Judged{assumption, std::move(mistakes)};
    };
    const Fit& fit = *fits_[i];
    if (miscounts_ && shares_the_miscount(i)) return with({InScript::counted_too_many});
    if (readings_[i]->is_near(fit.factor, usual_.factor)) return with(fit.mistakes);
    if (const auto symptoms = explanation(i)) return with(*symptoms);
    // The factor may be a coefficient that follows a schedule, or is learned.
    if (windows_[i].has_same_multipliers && readings_[i]->is_divided && fit.mistakes.empty() &&
        readings_[i]->is_near(fit.factor, windows_[i].coefficient()))
      return {Assumption::factor};
    return fit.mistakes.empty() ? Judged() : Judged{Assumption::factor_and_mistake, fit.mistakes};
  }

  [[nodiscard]] bool is_miscounted(std::size_t i) const {
    const Counts n(*readings_[i]);
    return n.parts > 1 && divides_by_more(*readings_[i], *fits_[i], n.positions + n.sequences);
  }

  /// A count that is too high in most windows may reach the padded size in some, or pass it by one
  /// for each sequence. Flattened logits do not show how many sequences there are.
  [[nodiscard]] bool shares_the_miscount(std::size_t i) const {
    const Counts n(*readings_[i]);
    return fits_[i]->mistakes == Symptoms{Masking::divides_by_rows} ||
           (n.parts > 1 && divides_by_more(*readings_[i], *fits_[i], n.positions + n.items));
  }

  [[nodiscard]] bool has_pattern(std::size_t i) const {
    const auto first = std::span(readings_).first(
        std::min<std::size_t>(windows_.size(), repeats_of_a_pattern + 1));
    return std::ranges::count_if(first, [&](const Reading* other) {
             return repeats(*readings_[i], *other);
           }) >= repeats_of_a_pattern;
  }

  /// Whether the term is seen to be divided by the window. With equal counts, `0.1 * loss` has the
  /// same weights as `0.4 * loss / 4`, and only the divisor in the graph tells them apart.
  [[nodiscard]] bool shows_division() const {
    const auto is_long = [&](std::size_t i) { return windows_[i].length > 1; };
    const auto shows = [&](std::size_t i) {
      const LossTerm& term = windows_[i];
      const bool follows_counts = fits_[i]->is_uniform && !Counts(*readings_[i]).are_equal;
      const bool is_cached = term.coupling == Coupling::pairs && !term.is_split;
      return is_long(i) && ((term.is_alone && usual_.factor == 1) || readings_[i]->is_divided ||
                            follows_counts || is_cached);
    };
    return 2 * fitted(shows) >= fitted(is_long);
  }

  std::span<const LossTerm> windows_;
  const Intent* intent_;
  std::vector<const Reading*> readings_;
  std::vector<std::optional<Fit>> fits_;
  std::vector<Judged> judged_;
  Usual usual_;
  std::map<Symptoms, Index> windows_fitted_;
  /// The factor varies, mostly as a count that is too high would make it.
  bool miscounts_ = false;
};

}  // namespace

History history_of(std::span<const LossTerm> windows, const Intent& intent) {
  if (windows.empty()) return {};
  std::size_t readings = 0;
  for (const LossTerm& term : windows) readings = std::max(readings, term.readings.size());
  TermJudge best(windows, 0, intent);
  for (std::size_t place = 1; place < readings && best.cost() > 0; ++place) {
    if (TermJudge other(windows, place, intent); other.cost() < best.cost())
      best = std::move(other);
  }
  return best.history();
}

}  // namespace tensorcheck::training::watch
