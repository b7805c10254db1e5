#include "properties/watch/history.hpp"

#include <algorithm>

namespace tensorcheck::watch {
namespace {

/// So many windows with the same uneven weights are no chance.
constexpr Index repeats_of_a_pattern = 3;

/// The most frequent of these, or the largest of several, and how often it comes.
std::pair<double, Index> mode_of(std::vector<double> values, const Term& term) {
  std::ranges::sort(values);
  std::pair<double, Index> best{1, 0};
  for (auto first = values.begin(); first != values.end();) {
    const auto last = std::find_if(first + 1, values.end(),
                                   [&](double each) { return !term.is_near(each, *first); });
    if (last - first >= best.second) best = {*first, last - first};
    first = last;
  }
  return best;
}

/// Whether the micro-batches of two windows weigh the same, place by place.
bool repeats(const Term& one, const Term& other) {
  const auto same_by = [&](const auto& measure) {
    const auto is_near = [&](double x, double y) { return one.is_near(x, y); };
    return std::ranges::equal(one.parts, other.parts, is_near, measure, measure);
  };
  const double growth = Counts(other).items / Counts(one).items;
  const auto is_like = [&](const Part& x, const Part& y) {
    return one.is_near(x.weight, y.weight * growth);
  };
  return one.is_even && other.is_even &&
         (same_by([](const Part& part) { return part.weight * part.items; }) ||
          std::ranges::equal(one.parts, other.parts, is_like));
}

class Historian {
 public:
  Historian(std::span<const Term> windows, const Intent& intent)
      : windows_(windows), intent_(&intent) {
    for (const Term& term : windows) fits_.push_back(fit_of(term, intent));
    find_what_is_usual();
  }

  History run() && {
    History history{.factor = usual_.factor};
    for (std::size_t i = 0; i < windows_.size(); ++i) history.windows.push_back(mistakes_of(i));
    // Where half are unexplained, the others fit by chance, unless their weights follow the counts.
    if (2 * std::ranges::count(history.windows, false, &std::optional<Names>::has_value) >=
        std::ssize(windows_)) {
      for (std::size_t i = 0; i < windows_.size(); ++i) {
        if (!fits_[i] || fits_[i]->is_uniform) history.windows[i].reset();
      }
    }
    return history;
  }

 private:
  template <class Choose, class Measure>
  [[nodiscard]] std::vector<double> measured(Choose choose, Measure measure) const {
    std::vector<double> values;
    for (std::size_t i = 0; i < windows_.size(); ++i) {
      if (fits_[i] && choose(i)) values.push_back(measure(i));
    }
    return values;
  }

  void find_what_is_usual() {
    const Term& some = windows_.front();
    const auto length = [&](std::size_t i) { return Counts(windows_[i]).length; };
    const auto factor = [&](std::size_t i) { return fits_[i]->factor; };
    std::vector<double> lengths = measured([&](std::size_t i) { return factor(i) == 1; }, length);
    if (lengths.empty()) lengths = measured([](std::size_t) { return true; }, length);
    usual_.length = mode_of(lengths, Term()).first;
    const auto is_usual = [&](std::size_t i) { return length(i) == usual_.length; };
    const auto items = [&](std::size_t i) { return Counts(windows_[i]).items; };
    usual_.items = mode_of(measured(is_usual, items), Term()).first;

    const std::vector<double> factors = measured(is_usual, factor);
    const auto [most_common, times] = mode_of(factors, some);
    const auto is_named = [&](std::size_t i) {
      return is_usual(i) && explanation_of(windows_[i], *fits_[i], usual_, *intent_);
    };
    if (2 * measured(is_named, factor).size() > factors.size()) return;
    if (2 * times > std::ssize(factors)) {
      usual_.factor = most_common;
    } else {
      const auto miscounts = [&](std::size_t i) { return is_usual(i) && is_miscounted(i); };
      miscounts_ = 2 * measured(miscounts, factor).size() > factors.size();
    }
  }

  [[nodiscard]] std::optional<Names> mistakes_of(std::size_t i) const {
    const Term& term = windows_[i];
    if (!fits_[i]) return has_pattern(term) ? std::optional(Names{weighed_by_place}) : std::nullopt;
    const Fit& fit = *fits_[i];
    if (term.is_near(fit.factor, usual_.factor)) return fit.mistakes;
    if (miscounts_ && is_miscounted(i)) return Names{counted_too_many};
    if (auto names = explanation_of(term, fit, usual_, *intent_)) return names;
    return fit.mistakes.empty() ? std::nullopt : std::optional(fit.mistakes);
  }

  [[nodiscard]] bool is_miscounted(std::size_t i) const {
    const Counts n(windows_[i]);
    return n.parts > 1 && divides_by_more(windows_[i], *fits_[i], n.positions + n.sequences);
  }

  [[nodiscard]] bool has_pattern(const Term& term) const {
    const auto first =
        windows_.first(std::min<std::size_t>(windows_.size(), repeats_of_a_pattern + 1));
    return std::ranges::count_if(first, [&](const Term& other) { return repeats(term, other); }) >=
           repeats_of_a_pattern;
  }

  std::span<const Term> windows_;
  const Intent* intent_;
  std::vector<std::optional<Fit>> fits_;
  Usual usual_;
  bool miscounts_ = false;  ///< The factor varies, and is mostly that of a count which is too high.
};

}  // namespace

History history_of(std::span<const Term> windows, const Intent& intent) {
  return windows.empty() ? History() : Historian(windows, intent).run();
}

}  // namespace tensorcheck::watch
