#include "training/watch/weights/reading.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace tensorcheck::training::watch {
namespace {

/// How often a script may multiply or divide between the loss and the backward call.
constexpr double roundings_of_a_weight = 4;
/// A script may add up to this much to a count, to avoid dividing by zero.
constexpr double guard_on_a_count = 1e-5;

/// The relative error of a weight. The script's factors may be float32 even if the loss is float64,
/// and a small gradient may be subnormal.
double tolerance_of(const Contribution& contribution, const Level& level) {
  const DTypeInfo& format = info(std::min(contribution.loss->dtype, DType::float32));
  const Real size = std::max<Real>(level.gradient[1] * (level.is_mean ? level.items : 1),
                                   format.smallest_subnormal());
  const Real roundoff = format.unit_roundoff + (format.smallest_subnormal() / size);
  // A sum of class weights is rounded too.
  const double sums = level.items == level.count ? 1 : 4;
  return (sums * roundings_of_a_weight * static_cast<double>(roundoff)) +
         contribution.call->factor.error + (guard_on_a_count / std::max(level.count, 1.0));
}

/// Whether the script divides this part by some count of the window. A multiplier that only this
/// term has is taken for its coefficient, even if it equals 1 / window.
bool is_divided(const Contribution& contribution, const Part& part, const Reading& reading,
                const Counts& n, double calls) {
  const auto ranks = static_cast<double>(reading.ranks);
  std::vector<double> divisors = contribution.loss->divisors;
  for (const double each : contribution.loss->multipliers) {
    if (contribution.is_common(each) && each != 0) divisors.push_back(1 / each);
  }
  divisors.push_back(1 /
                     (contribution.call->factor.value * contribution.call->event->scale * ranks));
  const std::array counts{n.length, calls,           n.length * ranks,
                          n.items,  n.items / ranks, n.length * part.items};
  const auto is_near = [&](double x, double y) { return reading.is_near(x, y); };
  return part.items == 0 || std::ranges::find_first_of(divisors, counts, is_near) != divisors.end();
}

class LevelReader {
 public:
  LevelReader(const Contributions& group, Index ranks, std::size_t depth)
      : group_(&group), depth_(depth) {
    blank_.ranks = ranks;
    blank_.is_mean = level(group[0]).is_mean;
    blank_.is_bare = level(group[0]).is_bare;
    for (const Contribution& each : group) {
      blank_.ignores_targets = blank_.ignores_targets || level(each).ignores_targets;
      if (level(each).count > 0)
        blank_.tolerance = std::max(blank_.tolerance, tolerance_of(each, level(each)));
    }
  }

  /// The items are the elements, if those weigh the same. If only whole sequences do, they are.
  [[nodiscard]] Reading by_elements() const {
    if (is_even(&Level::gradient, depth_)) {
      return read([&](const Contribution& each) {
        const Level& own = level(each);
        return Part{each.rank, own.items, own.count, own.positions, own.sequences, own.gradient[0]};
      });
    }
    if (!has_rows() || !is_even(&Level::row_gradient, depth_)) return blank_;
    return read([&](const Contribution& each) {
      return plain_part(each, level(each).rows, level(each).row_gradient[0]);
    });
  }

  /// The items are the rows, and the loss of a row is the sum of its elements.
  [[nodiscard]] Reading by_rows() const {
    if (!has_rows() || !is_even(&Level::gradient, depth_)) return blank_;
    Reading reading = read([&](const Contribution& each) {
      return plain_part(each, level(each).sequences, level(each).gradient[0]);
    });
    reading.ignores_targets = false;
    reading.is_unlikely = std::ranges::all_of(*group_, [&](const Contribution& each) {
      return level(each).sequences == 1 && std::ranges::count(each.loss->divisors, 1) == 0;
    });
    return reading;
  }

  /// The items are the elements with a nonzero gradient. That is for a tensor which holds both the
  /// mask and a weight for each item, such as its advantage.
  [[nodiscard]] Reading by_support() const {
    if (depth_ == 0 || is_even(&Level::gradient, depth_) || !is_even(&Level::gradient, depth_ - 1))
      return blank_;
    const auto above = [&](const Contribution& each) { return each.loss->levels[depth_ - 1]; };
    if (above(group_->front()).positions != level(group_->front()).positions) return blank_;
    Reading reading = read([&](const Contribution& each) {
      return plain_part(each, level(each).count, above(each).gradient[0]);
    });
    reading.is_bare = false;
    return reading;
  }

 private:
  static Part plain_part(const Contribution& contribution, double items, double weight) {
    return {contribution.rank, weight == 0 ? 0 : items, items, items, 0, weight};
  }

  [[nodiscard]] const Level& level(const Contribution& contribution) const {
    return contribution.loss->levels[depth_];
  }

  [[nodiscard]] bool is_even(Range Level::* range, std::size_t depth) const {
    return std::ranges::all_of(*group_, [&](const Contribution& each) {
      return blank_.is_even(each.loss->levels[depth].*range);
    });
  }

  [[nodiscard]] bool has_rows() const {
    return std::ranges::all_of(*group_, [&](const Contribution& each) {
      return level(each).rows > 0 || level(each).count == 0;
    });
  }

  template <class PartOf>
  [[nodiscard]] Reading read(PartOf part_of) const {
    Reading reading = blank_;
    for (const Contribution& each : *group_) {
      Part part = part_of(each);
      for (double* count : {&part.items, &part.count, &part.positions, &part.sequences})
        *count *= each.loss->share;
      part.weight *= each.call->factor.value;
      reading.parts.push_back(part);
    }
    const Counts counts(reading);
    if (counts.items == 0) return blank_;
    std::set<const BackwardCall*> calls;  // Those of one rank. A call may hold several parts.
    for (const Contribution& each : *group_) {
      if (each.rank == group_->front().rank) calls.insert(each.call);
    }
    reading.is_divided =
        std::ranges::equal(*group_, reading.parts, [&](const Contribution& each, const Part& part) {
          return is_divided(each, part, reading, counts, static_cast<double>(calls.size()));
        });
    return reading;
  }

  const Contributions* group_;
  std::size_t depth_;
  Reading blank_;
};

}  // namespace

double Reading::total_weight() const {
  double total = 0;
  for (const Part& part : parts) total += part.items * part.weight;
  return total;
}

bool Reading::is_near(double x, double y) const {
  return std::abs(x - y) <= 2 * tolerance * std::max(std::abs(x), std::abs(y));
}

Counts::Counts(const Reading& reading) : by_rank(reading.ranks) {
  std::vector<double> lengths(reading.ranks);
  for (const Part& part : reading.parts) {
    items += part.items;
    count += part.count;
    positions += part.positions;
    sequences += part.sequences;
    parts += 1;
    filled += part.items > 0 ? 1 : 0;
    length = std::max(length, ++lengths[part.rank]);
    by_rank[part.rank] += part.items;
    are_equal = are_equal && part.items == reading.parts[0].items;
  }
}

bool Contribution::is_common(double multiplier) const {
  return std::ranges::all_of(call->event->losses, [&](const Loss& other) {
    return std::ranges::count(other.multipliers, multiplier) > 0;
  });
}

std::vector<Reading> readings_of(const Contributions& group, Index ranks) {
  const auto levels = [](const Contribution& each) { return each.loss->levels.size(); };
  std::vector<Reading> readings;
  for (std::size_t depth = levels(std::ranges::min(group, {}, levels)); depth-- > 0;) {
    const LevelReader reader(group, ranks, depth);
    readings.insert(readings.end(), {reader.by_elements(), reader.by_rows(), reader.by_support()});
  }
  return readings;
}

bool has_row_weights(const Contributions& group) {
  return std::ranges::any_of(group, [](const Contribution& contribution) {
    return std::ranges::any_of(contribution.loss->levels, [&](const Level& level) {
      const Reading reading{.tolerance = tolerance_of(contribution, level)};
      // A mask alone makes only the rows uneven, and a mean over each row only the elements. Row
      // weights make both uneven.
      return !reading.is_even(level.gradient) &&
             (level.rows == 0 || !reading.is_even(level.row_gradient));
    });
  });
}

}  // namespace tensorcheck::training::watch
