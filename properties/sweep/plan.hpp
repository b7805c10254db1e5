// The sweep of sizes. A kernel changes its code at sizes that random shapes seldom have, so each
// op is taken through them by plan: one case for each cell.
#pragma once

#include <tensorcheck/declaration.hpp>

namespace tensorcheck::sweep {

enum class Layout : std::uint8_t { dense, transposed, stepped, padded, reversed, broadcast };
constexpr auto names(Layout /*unused*/) {
  return name_list("dense", "transposed", "stepped", "padded", "reversed", "stretched");
}

/// Where the long axis stands among short ones, or that there are two.
enum class Place : std::uint8_t { alone, first, middle, last, first_of_two, last_of_two };

/// Just below, at and above each power of two.
inline constexpr auto edges =
    std::to_array<Index>({7,   8,   9,   15,  16,  17,  31,  32,  33,  63,   64,   65,
                          127, 128, 129, 255, 256, 257, 511, 512, 513, 1023, 1024, 1025});
inline constexpr Index tile = 128;
inline constexpr Index threaded = 1 << 16;
inline constexpr Index million = 1 << 20;

struct Cell {
  Op op;
  Index extent;  ///< Of the long axis, or of each of two. Past the edges, it is the least.
  Place place;
  Layout layout = Layout::dense;
  bool with_gradient = false;
};

/// The ops that a library would tile, vectorise or thread, as far as the backend has them.
OpSet swept_ops(const Capabilities& can);
/// Those of them that are taken past a million elements.
OpSet commonest_ops(const Capabilities& can);

/// A part of the sweep. Which layout meets which size turns with `turn`; their number does not.
using Plan = std::vector<Cell> (*)(const Capabilities& can, Index turn);

std::vector<Cell> at_edges(const Capabilities& can, Index turn);
std::vector<Cell> past_threads(const Capabilities& can, Index turn);
std::vector<Cell> past_a_million(const Capabilities& can, Index turn);
std::vector<Cell> of_gradients(const Capabilities& can, Index turn);

}  // namespace tensorcheck::sweep
