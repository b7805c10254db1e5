#include "training/watch/weights/pieces.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace tensorcheck::training::watch {
namespace {

/// Equal within 1%. That is enough, since it only decides how losses are grouped.
bool is_about(double x, double y) { return std::abs(x - y) <= 0.01 * std::max(x, y); }

double weight_of(const Loss& loss) { return loss.levels[0].items * loss.levels[0].gradient[1]; }

void add_piece(Level& whole, const Level& piece) {
  whole.positions += piece.positions;
  whole.ignores_targets = whole.ignores_targets || piece.ignores_targets;
  if (piece.count == 0) return;
  whole.gradient = {std::min(whole.count > 0 ? whole.gradient[0] : INFINITY, piece.gradient[0]),
                    std::max(whole.gradient[1], piece.gradient[1])};
  whole.count += piece.count;
  whole.items += piece.items;
}

/// One loss for all the pieces. With `are_rows` it gets one more level, at which each piece is an
/// item.
Loss joined_loss(const Contributions& pieces, bool are_rows) {
  Loss whole = *pieces[0].loss;
  for (Level& level : whole.levels) level = {.is_bare = level.is_bare && !level.is_mean};
  Level rows;
  for (const Contribution& piece : pieces) {
    for (std::size_t i = 0; i < whole.levels.size(); ++i)
      add_piece(whole.levels[i], piece.loss->levels[i]);
    const double weight = weight_of(*piece.loss), count = weight > 0 ? 1 : 0;
    add_piece(rows, {1, count, count, {weight, weight}});
  }
  if (are_rows) whole.levels.insert(whole.levels.begin(), rows);
  return whole;
}

/// Whether the pieces are chunks of one loss: sums that share a divisor, of which the first alone
/// does not weigh 1.
bool are_chunks(const std::vector<Contributions>& by_call) {
  double weight_of_firsts = 0;
  for (const Contributions& pieces : by_call) {
    const Level whole = joined_loss(pieces, false).levels.back();
    if (!pieces[0].loss->is_by_class || !whole.is_bare ||
        !is_about(whole.gradient[0], whole.gradient[1]))
      return false;
    weight_of_firsts += weight_of(*pieces[0].loss) * pieces[0].call->factor.value;
  }
  return by_call.size() > 1 && !is_about(weight_of_firsts, 1);
}

}  // namespace

void join_pieces(std::vector<Contributions>& by_call, std::deque<Loss>& store) {
  const auto all = by_call | std::views::join;
  const std::size_t levels = by_call[0][0].loss->levels.size();
  const auto is_alike = [&](const Contribution& each) {
    return each.loss->levels.size() == levels;
  };
  if (levels == 0 || !std::ranges::all_of(all, is_alike) ||
      std::ranges::distance(all) == std::ssize(by_call))
    return;
  const bool are_rows =
      std::ranges::all_of(all, [](const Contribution& x) { return x.loss->is_of_one_row; });
  if (!are_rows && !are_chunks(by_call)) return;
  for (Contributions& pieces : by_call) {
    const Loss& whole = store.emplace_back(joined_loss(pieces, are_rows));
    pieces.resize(1);
    pieces[0].loss = &whole;
  }
}

}  // namespace tensorcheck::training::watch
