#include "properties/generate/values.hpp"

namespace tensorcheck {
namespace {

Real signed_by(Dice& dice, Real size, DType dtype) {
  return info(dtype).lowest < 0 && dice.chance(0.4) ? -size : size;
}

/// Small integers or dyadic fractions, distinct by position as far as the dtype has room.
std::vector<Real> distinct_values(Dice& dice, DType dtype, Index count) {
  const bool narrow = is_half(dtype) || info(dtype).bytes == 1;
  const Index prime = narrow ? 23 : dice.pick<Index>({23, 67, 251});
  const Index lowest = dtype == DType::uint8 || dice.chance(0.3) ? 1 : -prime / 2;
  const Real scale = is_float(dtype) ? dice.pick<Real>({1, 1, 0.5, 0.25}) : 1;
  const Index stride = dice.between(1, prime - 1);
  std::vector<Real> values(count);
  Index residue = 0;
  for (Index i = 0; i < count; ++i) {
    residue = i % prime == 0 ? dice.below(prime) : (residue + stride) % prime;
    values[i] = static_cast<Real>(lowest + residue) * scale;
  }
  return values;
}

/// Every bit of the significand is drawn, and the size lies between the two powers of two.
Real general_float(Dice& dice, DType dtype, Index low, Index high) {
  return round_to(dtype,
                  std::ldexp(1 + dice.fraction(), static_cast<int>(dice.between(low, high - 1))));
}

Real general_integer(Dice& dice, DType dtype, Index bits) {
  const auto size = static_cast<Real>(dice.bits() >> static_cast<unsigned>(64 - bits));
  return signed_by(dice, std::min(size, info(dtype).highest), dtype) + 0;
}

Real special_value(Dice& dice, DType dtype) {
  const DTypeInfo& format = info(dtype);
  if (!is_float(dtype)) {
    const Real edge =
        std::ldexp(1.0L, static_cast<int>(dice.pick<Index>({7, 8, 15, 24, 31, 32, 53})));
    const Real value = dice.pick<Real>({format.lowest, format.lowest + 1, format.highest,
                                        format.highest - 1, 0, 1, -1, edge, edge + 1});
    return std::clamp(value, format.lowest, format.highest);
  }
  const int top = std::ilogb(format.highest);
  const Real size = dice.pick<Real>(
      {not_a_number, infinity, infinity, 0, 0, 1, 0.5, 2, format.highest, format.smallest_normal,
       format.smallest_subnormal(), format.smallest_normal * dice.fraction(),
       general_float(dice, dtype, top - 3, top), general_float(dice, dtype, -top + 1, top),
       1 + (2 * format.unit_roundoff), 1 / format.unit_roundoff, 1e-3L});
  return round_to(dtype, std::isnan(size) || dice.chance(0.5) ? size : -size);
}

Real moderate_float(Dice& dice, DType dtype) {
  const Index lowest = dice.chance(0.2) ? -9 : -3;
  const Index highest = is_half(dtype) ? 2 : dice.pick<Index>({2, 2, 4});
  return signed_by(dice, general_float(dice, dtype, lowest, highest), dtype);
}

/// Near 0 and near the ends, libraries change formulas.
Real within_one(Dice& dice, DType dtype, bool general) {
  if (!general) return dice.pick<Real>({0, 0.5, -0.5, 0.25, -0.75, 0.125, 0.875, -0.375});
  const Real size = dice.chance(0.2)
                        ? round_to(dtype, 1 - general_float(dice, dtype, -7, -2))
                        : general_float(dice, dtype, dice.pick<Index>({-3, -3, -12}), 0);
  return signed_by(dice, size, dtype);
}

Real past_one(Dice& dice, DType dtype, bool general) {
  if (!general) return dice.pick<Real>({1.25, 1.5, 2, 3, 4, 9});
  return round_to(dtype, 1 + general_float(dice, dtype, dice.pick<Index>({-2, -2, -7}), 5));
}

Real value_in_domain(Dice& dice, Regime regime, Domain domain, DType dtype) {
  const bool general = regime != Regime::exact && is_float(dtype);
  switch (domain) {
    case Domain::divisor:
      if (general) return signed_by(dice, general_float(dice, dtype, -2, 3), dtype);
      return signed_by(
          dice, is_float(dtype) ? dice.pick<Real>({0.5, 1, 2, 4, 8}) : dice.between(1, 9), dtype);
    case Domain::positive:
      return general ? general_float(dice, dtype, -3, 3) : dice.pick<Real>({1, 2, 3, 4, 9, 16});
    case Domain::exponent:
      if (general && dice.chance(0.7))
        return signed_by(dice, general_float(dice, dtype, -2, 1), dtype);
      return is_float(dtype) ? dice.pick<Real>({0, 1, 2, 2, 3, -1, -2, 0.5, -0.5})
                             : dice.between(0, 4);
    case Domain::factor:
      if (general) return signed_by(dice, general_float(dice, dtype, -1, 1), dtype);
      if (dice.chance(0.05)) return 0;
      return signed_by(
          dice, is_float(dtype) ? dice.pick<Real>({0.5, 1, 2, 1.5}) : dice.pick<Real>({1, 1, 2, 3}),
          dtype);
    case Domain::lower_bound:
      return std::max(
          general ? -general_float(dice, dtype, -2, 3) : static_cast<Real>(dice.between(-5, 1)),
          info(dtype).lowest);
    case Domain::upper_bound:
      return general ? general_float(dice, dtype, -2, 3) : dice.between(1, 9);
    case Domain::increment:
      if (!general) return dice.pick<Real>({0, 1, 3, 7, 0.5, -0.5});
      return dice.chance(0.5)
                 ? general_float(dice, dtype, -3, 5)
                 : signed_by(dice, general_float(dice, dtype, dice.pick<Index>({-4, -12}), -1),
                             dtype);
    case Domain::unit: return within_one(dice, dtype, general);
    case Domain::above_one: return past_one(dice, dtype, general);
    case Domain::shift: return dice.below(dice.chance(0.6) ? 5 : Index{8} * info(dtype).bytes);
    case Domain::tied: return std::max<Real>(dice.between(-1, 2), info(dtype).lowest);
    case Domain::any:
    case Domain::moderate: break;
  }
  return general ? moderate_float(dice, dtype)
                 : std::max<Real>(dice.between(-3, 3), info(dtype).lowest);
}

std::vector<Real> general_values(Dice& dice, DType dtype, Index count) {
  std::vector<Real> values(count);
  // Now and then sizes lie far apart, or close together far from zero, so that sums cancel.
  const Index spread = is_half(dtype) ? 3 : dice.pick<Index>({3, 3, 3, 10, 24});
  const Real centre = is_float(dtype) && !is_half(dtype) && dice.chance(0.05) ? 1000 : 0;
  const Index bits =
      dice.between(2, std::max(3, (8 * info(dtype).bytes / (dice.chance(0.6) ? 2 : 1)) - 2));
  for (Real& value : values) {
    value =
        is_float(dtype)
            ? round_to(dtype,
                       centre + signed_by(dice, general_float(dice, dtype, -spread, spread), dtype))
            : general_integer(dice, dtype, bits);
  }
  return values;
}

void scatter_special_values(Dice& dice, DType dtype, std::vector<Real>& values) {
  // One value throughout fills whole lanes, and every lane of a vector register.
  const bool one_value = dice.chance(0.35);
  const double share = dice.pick({1.0, 0.5, 0.5, 0.15});
  Real special = special_value(dice, dtype);
  for (Real& value : values) {
    if (!dice.chance(share)) continue;
    value = special;
    if (!one_value) special = special_value(dice, dtype);
  }
}

}  // namespace

bool suits(Domain domain, const Tensor& tensor) {
  const auto fits = [&](const Ball& x) {
    switch (domain) {
      case Domain::divisor: return std::abs(x.mid) - x.radius > 0.01;
      case Domain::positive: return x.low() > 0.01 && x.high() < 100;
      case Domain::exponent: return x.magnitude() <= 4 && (is_float(tensor.dtype) || x.mid >= 0);
      case Domain::moderate:
      case Domain::factor: return x.magnitude() <= 8;
      case Domain::lower_bound: return x.high() <= 0;
      case Domain::upper_bound: return x.low() >= 1;
      case Domain::increment: return x.low() > -0.9;
      case Domain::unit: return x.magnitude() < 0.999;
      case Domain::above_one: return x.low() > 1.001;
      case Domain::shift: return x.low() >= 0 && x.high() < 8 * info(tensor.dtype).bytes;
      case Domain::any:
      case Domain::tied: break;
    }
    return true;
  };
  bool all_fit = true;
  for (auto at = tensor.begin(); domain != Domain::any && all_fit && at != Tensor::end(); ++at)
    all_fit = fits(*at);
  return all_fit;
}

std::vector<Real> draw_values(Dice& dice, Regime regime, Domain domain, DType dtype, Index count) {
  std::vector<Real> values;
  if (dtype == DType::boolean) {
    std::generate_n(std::back_inserter(values), count, [&] { return dice.below(2); });
    return values;
  }
  if (domain != Domain::any) {
    std::generate_n(std::back_inserter(values), count,
                    [&] { return value_in_domain(dice, regime, domain, dtype); });
  } else {
    values = regime == Regime::exact ? distinct_values(dice, dtype, count)
                                     : general_values(dice, dtype, count);
  }
  if (regime == Regime::special) scatter_special_values(dice, dtype, values);
  return values;
}

std::vector<Real> in_cycles(Dice& dice, Index count,
                            const std::function<std::vector<Real>(Index)>& draw) {
  constexpr Index many = 5000;
  if (count < many) return draw(count);
  const std::vector<Real> cycle = draw(dice.pick<Index>({151, 173, 199, 211, 233}));
  std::vector<Real> values;
  values.reserve(count);
  while (const Index left = count - std::ssize(values))
    values.insert(values.end(), cycle.begin(), cycle.begin() + std::min(left, std::ssize(cycle)));
  return values;
}

}  // namespace tensorcheck
