// Right convolutions by Winograd's algorithms and by the FFT, with every operation in float32.
// Both transform each axis of the image and of the weights, multiply, and transform back.

#include <complex>
#include <numbers>

#include "reference/ops/windows.hpp"
#include "tests/planted/planted.hpp"

namespace tensorcheck::planted {
namespace {

using Number = std::complex<float>;
using Line = std::vector<Number>;
using Transform = std::function<Line(Line)>;

/// Of a padded line of the image, of the taps, and of their product. The last gives the result for
/// a stride of 1.
struct Transforms {
  Transform image, taps, back;
};

Line fourier(const Line& x, double sign) {
  if (x.size() == 1) return x;
  std::array<Line, 2> halves;
  for (std::size_t i = 0; i < x.size(); ++i) halves[i % 2].push_back(x[i]);
  const Line even = fourier(halves[0], sign), odd = fourier(halves[1], sign);
  Line result(x.size());
  for (std::size_t i = 0; i < even.size(); ++i) {
    const double turn = static_cast<double>(i) / static_cast<double>(x.size());
    const Number turned = Number(std::polar(1.0, sign * 2 * std::numbers::pi * turn)) * odd[i];
    result[i] = even[i] + turned;
    result[i + even.size()] = even[i] - turned;
  }
  return result;
}

std::optional<Transforms> by_fourier(const Slide& slide) {
  const auto size = std::bit_ceil<std::size_t>(slide.extent + (2 * slide.padding));
  const auto image = [=](Line x) {
    x.resize(size);
    return fourier(x, -1);
  };
  const auto taps = [=](const Line& x) {
    Line spread(size);
    for (std::size_t i = 0; i < x.size(); ++i) spread[(size - (i * slide.dilation)) % size] = x[i];
    return fourier(spread, -1);
  };
  const auto back = [=](Line x) {
    for (Number& each : x) each /= static_cast<float>(size);
    return fourier(x, 1);
  };
  return Transforms{image, taps, back};
}

using Matrix = std::vector<std::vector<double>>;

/// The matrix times each of so many runs of the line, which start `step` apart.
Transform in_tiles(const Matrix& matrix, Index tiles, Index step) {
  return [=](Line x) {
    x.resize((tiles * step) + matrix[0].size());
    Line result;
    for (Index tile = 0; tile < tiles; ++tile) {
      for (const std::vector<double>& row : matrix) {
        Number& total = result.emplace_back();
        for (std::size_t i = 0; i < row.size(); ++i)
          total += static_cast<float>(row[i]) * x[(tile * step) + i];
      }
    }
    return result;
  };
}

/// F(Outputs, 3), by interpolation at the usual points and at infinity.
template <Index Outputs>
std::optional<Transforms> by_winograd(const Slide& slide) {
  if (slide.taps != 3 || slide.dilation != 1) return std::nullopt;
  constexpr Index size = Outputs + 2;
  constexpr std::array points{0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5};
  Matrix image, taps, back(Outputs, std::vector<double>(size));
  for (Index j = 0; j < size; ++j) {
    // The polynomial whose roots are the other points, and its value at this one.
    std::vector<double> polynomial(size);
    polynomial[0] = 1;
    double value = 1;
    for (Index other = 0; other + 1 < size; ++other) {
      if (other == j) continue;
      for (Index k = size; k-- > 0;)
        polynomial[k] = (k > 0 ? polynomial[k - 1] : 0) - (points[other] * polynomial[k]);
      if (j + 1 < size) value *= points[j] - points[other];
    }
    image.push_back(polynomial);
    if (j + 1 == size) break;
    taps.push_back({1 / value, points[j] / value, points[j] * points[j] / value});
    for (Index i = 0; i < Outputs; ++i) back[i][j] = std::pow(points[j], i);
  }
  taps.push_back({0, 0, 1});
  back.back().back() = 1;
  const Index tiles = (slide.extent + (2 * slide.padding) + Outputs - 3) / Outputs;
  return Transforms{in_tiles(image, tiles, Outputs), in_tiles(taps, tiles, 0),
                    in_tiles(back, tiles, size)};
}

/// Takes each axis of one channel through its transform. After each, that axis becomes the first.
Line transformed(Line x, Shape shape, const std::function<Line(Index, Line)>& along) {
  for (Index axis = std::ssize(shape); axis-- > 0;) {
    const Index lines = std::ssize(x) / shape[axis];
    Line result;
    for (Index i = 0; i < lines; ++i) {
      const Line line =
          along(axis, {x.begin() + (i * shape[axis]), x.begin() + ((i + 1) * shape[axis])});
      result.resize(line.size() * lines);
      for (Index k = 0; k < std::ssize(line); ++k) result[(k * lines) + i] = line[k];
    }
    x = std::move(result);
  }
  return x;
}

/// One for each index of the first two axes.
std::vector<Line> channels_of(const Tensor& x, const std::function<Line(Index, Line)>& along) {
  const Shape shape(x.shape.begin() + 2, x.shape.end());
  std::vector<Line> channels;
  Line next;
  for (const Real value : x.to_array().values) {
    next.emplace_back(static_cast<float>(value));
    if (std::ssize(next) == element_count(shape))
      channels.push_back(transformed(std::exchange(next, {}), shape, along));
  }
  return channels;
}

template <std::optional<Transforms> (*Algorithm)(const Slide&)>
void fast_convolution(Site& s) {
  if (family_of(s.step.op) != Family::convolution || is_transposed(s.step.op)) return;
  const Tensor result = s.take(), x = s.operand(0), weight = s.operand(1);
  if (result.dtype == DType::float64 || x.size() > 20'000) return;
  const std::vector<Slide> slides =
      slides_of(s.step, x.shape, {weight.shape.begin() + 2, weight.shape.end()});
  std::vector<Transforms> by_axis;
  Shape sizes;
  for (const Slide& each : slides) {
    const std::optional<Transforms> own = Algorithm(each);
    if (!own) return;
    sizes.push_back(std::ssize(by_axis.emplace_back(*own).taps(Line(each.taps))));
  }
  const std::vector<Line> images = channels_of(x, [&](Index axis, Line line) {
    line.insert(line.begin(), slides[axis].padding, 0);
    return by_axis[axis].image(line);
  });
  const std::vector<Line> filters =
      channels_of(weight, [&](Index axis, const Line& line) { return by_axis[axis].taps(line); });
  const auto back = [&](Index axis, const Line& line) {
    const Line all = by_axis[axis].back(line);
    Line kept(result.shape[axis + 2]);
    for (std::size_t i = 0; i < kept.size(); ++i) kept[i] = all[i * slides[axis].stride];
    return kept;
  };
  const Index channels = result.shape[1], inner = weight.shape[1];
  const std::vector<Real> bias = s.step.args.size() > 2 ? s.values(2) : std::vector<Real>(channels);
  auto out = result.begin();
  for (Index i = 0; i < result.shape[0] * channels; ++i) {
    const Index channel = i % channels, group = channel / (channels / s.step.integer("groups"));
    Line spectrum(element_count(sizes));
    for (Index c = 0; c < inner; ++c) {
      const Line& image = images[(i / channels * x.shape[1]) + (group * inner) + c];
      for (std::size_t k = 0; k < spectrum.size(); ++k)
        spectrum[k] += image[k] * filters[(channel * inner) + c][k];
    }
    for (const Number& value : transformed(spectrum, sizes, back)) {
      out.set({value.real() + static_cast<float>(bias[channel])});
      ++out;
    }
  }
}

constexpr auto fast_convolutions = std::to_array<Plant>({
    {.name = "winograd-2",
     .at_step = fast_convolution<by_winograd<2>>,
     .sought_in = "windows/convolutions"},
    {.name = "winograd-4",
     .at_step = fast_convolution<by_winograd<4>>,
     .sought_in = "windows/convolutions"},
    {.name = "winograd-6",
     .at_step = fast_convolution<by_winograd<6>>,
     .sought_in = "windows/convolutions"},
    {.name = "convolution-by-fft",
     .at_step = fast_convolution<by_fourier>,
     .sought_in = "windows/convolutions"},
});

}  // namespace

std::span<const Plant> variants_of_windows() { return fast_convolutions; }

}  // namespace tensorcheck::planted
