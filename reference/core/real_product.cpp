#include <cstring>

#include <tensorcheck/core/real_product.hpp>
#include <tensorcheck/core/simd.hpp>

namespace tensorcheck {
namespace {

/// A tile of the product stays in registers while its terms are added: so many rows, by two
/// registers.
template <class T>
struct Tile {
  using Register = T;
  static constexpr Index rows = 2;
  static constexpr Index columns = 2;
  static T load(const T* from) { return *from; }
  static void store(T* to, T value) { *to = value; }
};
template <>
struct Tile<double> {
  using Register = Doubles;
  static constexpr Index rows = 4;
  static constexpr Index columns = 2 * simd::width;
  static Doubles load(const double* from) { return simd::load(from, 1, simd::width); }
  static void store(double* to, const Doubles& values) { simd::store(to, 1, simd::width, values); }
};
template <>
struct Tile<float> {
  using Register [[gnu::vector_size(4 * sizeof(float))]] = float;
  static constexpr Index rows = 4;
  static constexpr Index columns = 8;
  static Register load(const float* from) { return Register{from[0], from[1], from[2], from[3]}; }
  static void store(float* to, Register values) { std::memcpy(to, &values, sizeof(values)); }
};

/// So many terms of a tile's columns fit the first cache.
constexpr Index panel_depth = 256;

Index rounded_up(Index count, Index unit) { return (count + unit - 1) / unit * unit; }

/// `panel` has the tile's columns side by side, for `depth` terms.
template <class T>
void add_to_tile(T* tile, Index stride, const std::array<const T*, Tile<T>::rows>& rows,
                 const T* panel, Index depth) {
  using Register = Tile<T>::Register;
  constexpr Index half = Tile<T>::columns / 2;
  std::array<Register, Tile<T>::rows> left, right;
#pragma GCC unroll 4
  for (Index i = 0; i < Tile<T>::rows; ++i) {
    left[i] = Tile<T>::load(tile + (i * stride));
    right[i] = Tile<T>::load(tile + (i * stride) + half);
  }
  for (Index k = 0; k < depth; ++k, panel += Tile<T>::columns) {
#pragma GCC unroll 4
    for (Index i = 0; i < Tile<T>::rows; ++i) {
      left[i] = left[i] + (rows[i][k] * Tile<T>::load(panel));
      right[i] = right[i] + (rows[i][k] * Tile<T>::load(panel + half));
    }
  }
#pragma GCC unroll 4
  for (Index i = 0; i < Tile<T>::rows; ++i) {
    Tile<T>::store(tile + (i * stride), left[i]);
    Tile<T>::store(tile + (i * stride) + half, right[i]);
  }
}

}  // namespace

// At an edge, a tile repeats the last row or column, and the product has room for that.
template <class T>
RealProduct<T>::RealProduct(std::span<const T> rows, std::span<const T> columns, Index inner)
    : stride_(rounded_up(std::ssize(columns) / inner, Tile<T>::columns)),
      values_(rounded_up(std::ssize(rows) / inner, Tile<T>::rows) * stride_) {
  const Index m = std::ssize(rows) / inner, n = std::ssize(columns) / inner;
  const auto add_panel = [&](Index first, Index left) {
    const Index depth = std::min(panel_depth, inner - first);
    alignas(64) std::array<T, panel_depth * Tile<T>::columns> panel;
    for (Index j = 0; j < Tile<T>::columns; ++j) {
      const T* column = &columns[(std::min(left + j, n - 1) * inner) + first];
      for (Index k = 0; k < depth; ++k) panel[(k * Tile<T>::columns) + j] = column[k];
    }
    for (Index top = 0; top < m; top += Tile<T>::rows) {
      std::array<const T*, Tile<T>::rows> starts;
      for (Index i = 0; i < Tile<T>::rows; ++i)
        starts[i] = &rows[(std::min(top + i, m - 1) * inner) + first];
      add_to_tile(&values_[(top * stride_) + left], stride_, starts, panel.data(), depth);
    }
  };
  simd::vectorised([&] {
    for (Index first = 0; first < inner; first += panel_depth) {
      for (Index left = 0; left < n; left += Tile<T>::columns) add_panel(first, left);
    }
  });
}

template struct RealProduct<float>;
template struct RealProduct<double>;
template struct RealProduct<Real>;

}  // namespace tensorcheck
