// Passes that make dtypes and values plainer.

#include <fmt/format.h>

#include <ranges>

#include "properties/shrink/order.hpp"
#include "properties/shrink/passes.hpp"

namespace tensorcheck {
namespace {

constexpr std::size_t most_inputs = 8;
constexpr Index most_single_elements = 48;

Real nearest_in(DType dtype, Real value) {
  if (is_float(dtype)) return round_to(dtype, value);
  return std::isnan(value)
             ? 0
             : std::clamp(std::trunc(value), info(dtype).lowest, info(dtype).highest) + 0;
}

/// An extreme of the old dtype becomes the same extreme of the new one.
void convert(Array& array, DType dtype) {
  const DTypeInfo &from = info(array.dtype), &to = info(dtype);
  for (Real& value : array.values) {
    const Real size = std::abs(value);
    if (size >= from.highest && size < infinity && array.dtype != DType::boolean)
      value = value < 0 ? to.lowest : to.highest;
    if (size > 0 && size < from.smallest_normal)
      value = std::copysign(to.smallest_subnormal(), value);
    value = nearest_in(dtype, value);
  }
  array.dtype = dtype;
}

bool names_a_dtype(const Step& step) { return schema_of(step.op).has(Role::dtype); }

Real with_digits(Real value, int digits) {
  return std::strtod(fmt::format("{:.{}g}", static_cast<double>(value), digits).c_str(), nullptr);
}

std::vector<Real> simpler_values(DType dtype, Real value) {
  std::vector<Real> values{0, 1, 2, 3, -1, -2, -0.0L, 0.5, 0.1, 0.3, -value};
  if (std::isfinite(value) && value != 0) {
    const Real decade = std::pow(10.0L, std::floor(std::log10(std::abs(value))));
    for (const Real size :
         {std::sqrt(decade), decade / 10, decade, decade * 10, std::abs(value) / 2}) {
      values.push_back(with_digits(std::copysign(size, value), 1));
    }
    values.insert(values.end(),
                  {std::trunc(value), std::trunc(value / 2), value - std::copysign(1, value)});
    for (const int digits : {1, 2, 3, 5, 8, 12}) values.push_back(with_digits(value, digits));
  } else if (value != 0) {
    values.push_back(infinity);
  }
  for (Real& each : values) each = nearest_in(dtype, each);
  return values;
}

void fill(Array& array, Real value) {
  std::ranges::fill(array.values, nearest_in(array.dtype, value));
}

/// Counts through the inputs in turn, in steps of 1 or -1. Indices would leave their axes.
void count(Program& program, Index first, Index step = 1) {
  const std::vector<bool> is_index = index_sources(program);
  for (Input& input : program.inputs) {
    if (is_index[input.id]) continue;
    const Index period = input.data.dtype == DType::boolean ? 2 : 100;
    for (Real& value : input.data.values) {
      value = static_cast<Real>(info(input.data.dtype).lowest < 0 ? first % period
                                                                  : std::abs(first % period));
      first += step;
    }
  }
}

/// Every input element and host scalar, with its dtype.
std::vector<std::pair<Real*, DType>> numbers_of(Program& program) {
  std::vector<std::pair<Real*, DType>> numbers;
  for (Input& input : program.inputs) {
    for (Real& value : input.data.values) numbers.emplace_back(&value, input.data.dtype);
  }
  for (Step& step : program.steps) {
    for (Arg& arg : step.args) {
      if (arg.is_scalar()) numbers.emplace_back(&arg.scalar, arg.scalar_dtype());
    }
  }
  return numbers;
}

/// Short to read, and between them likely to show a fault of rounding, range or special values.
constexpr auto plain_values = std::to_array<Real>(
    {0,    1,     2,    3,     -0.0L, -1,     -2,      0.5,      0.6,       0.1,
     0.3,  0.7,   0.9,  100,   300,   1e5,    1e8 + 1, 1e9 + 1,  1e-5,      1e-10,
     1e10, 1e-20, 1e20, 1e-38, 1e38,  1e-308, 1e308,   infinity, -infinity, not_a_number});

}  // namespace

std::vector<bool> index_sources(const Program& program) {
  std::vector<bool> is_index(program.names.size());
  for (const Step& given : std::views::reverse(program.steps)) {
    const Schema& op = schema_of(inner_op(given));
    const auto args = std::span(given.args).subspan(is_into(given) ? 1 : 0);
    for (std::size_t i = 0; i < args.size(); ++i) {
      const bool shown = is_view(given) && is_index[given.out];
      if (!args[i].is_scalar() && (shown || op.operand(i).use == Operand::Use::index))
        is_index[args[i].tensor] = true;
    }
  }
  return is_index;
}

void Proposals::revalue() {
  const std::size_t last = variations.size() - 1;
  const auto again = [&]() -> Program& { return variations.emplace_back(variations[last]); };
  count(again(), 1);
  if (offer) offer(variations.back());
  if (program.steps.size() > 4 || program.input_elements() > most_single_elements) return;
  count(again(), 0, -1);
  count(again(), 1, -1);
}

void simplify_dtypes(Proposals& p) {
  DTypeSet present;
  for (const Input& input : p.program.inputs) present.insert(input.data.dtype);
  const std::vector<bool> is_index = index_sources(p.program);
  for (const DType to : dtypes_by_simplicity) {
    // Libraries refuse narrow indices, and that would pass for the refusal that is being shrunk.
    const bool is_narrow = to == DType::int8 || to == DType::int16;
    for (const DType from : present.members()) {
      p.vary([&](Program& v) {
        for (Input& input : v.inputs) {
          if (input.data.dtype == from && !(is_narrow && is_index[input.id]))
            convert(input.data, to);
        }
      });
      p.revalue();
    }
    if (std::ranges::any_of(p.program.steps, names_a_dtype)) {
      p.vary([&](Program& v) {
        for (Step& step : v.steps) step.dtype = names_a_dtype(step) ? to : step.dtype;
      });
    }
  }
}

void fill_inputs(Proposals& p) {
  for (const Real value : {0, 1}) {
    p.vary([&](Program& v) {
      for (Input& input : v.inputs) fill(input.data, value);
    });
    p.vary([&](Program& v) { count(v, static_cast<Index>(value)); });
  }
}

void simplify_whole_inputs(Proposals& p) {
  fill_inputs(p);
  for (std::size_t i = 0; i < std::min(p.program.inputs.size(), most_inputs); ++i) {
    const Array& data = p.program.inputs[i].data;
    if (data.values.size() < 2) continue;
    std::vector<Real> fillers = simpler_values(data.dtype, data.values.back());
    fillers.insert(fillers.end(), data.values.begin(),
                   data.values.begin() + std::min<Index>(std::ssize(data.values), 16));
    fillers.push_back(data.values.back());
    for (const Real value : fillers) p.vary([&](Program& v) { fill(v.inputs[i].data, value); });
    p.vary([&](Program& v) { std::ranges::reverse(v.inputs[i].data.values); });
    for (Index size = std::ssize(data.values) / 2; size > 1 && size * 16 >= std::ssize(data.values);
         size /= 2) {
      for (Index first = 0; first + size <= std::ssize(data.values); first += size) {
        p.vary([&](Program& v) { std::fill_n(v.inputs[i].data.values.begin() + first, size, 0); });
      }
    }
  }
}

// With two numbers or fewer, trying every pair leads to the same one from any start.
void try_plain_values(Proposals& p) {
  if (p.program.input_elements() > 2) return;
  Program varied = p.program;
  const auto numbers = numbers_of(varied);
  if (numbers.empty() || numbers.size() > 2) return;
  for (const Real first : plain_values) {
    for (const Real last :
         numbers.size() == 1 ? std::span(&first, 1) : std::span<const Real>(plain_values)) {
      *numbers.front().first = nearest_in(numbers.front().second, first);
      *numbers.back().first = nearest_in(numbers.back().second, last);
      p.variations.push_back(varied);
    }
  }
}

// Several values may have to change at once.
void try_zeros_and_ones(Proposals& p) {
  if (p.program.input_elements() > 6) return;
  Program varied = p.program;
  const auto numbers = numbers_of(varied);
  for (unsigned bits = 0; numbers.size() <= 6 && bits < (1U << numbers.size()); ++bits) {
    for (std::size_t i = 0; i < numbers.size(); ++i)
      *numbers[i].first = (bits >> (numbers.size() - 1 - i)) & 1U;
    p.variations.push_back(varied);
  }
}

void simplify_elements(Proposals& p) {
  const bool large = p.program.input_elements() > most_single_elements;
  if (large && p.program.steps.size() > 4) return;
  for (std::size_t i = 0; i < p.program.inputs.size(); ++i) {
    const Array& data = p.program.inputs[i].data;
    if (large && data.values.size() > 2) continue;
    for (std::size_t k = 0; k < data.values.size(); ++k) {
      if (identical(data.values[k], 0)) continue;
      for (const Real value : simpler_values(data.dtype, data.values[k]))
        p.vary([&](Program& v) { v.inputs[i].data.values[k] = value; });
      if (k + 1 < data.values.size())
        p.vary([&](Program& v) {
          std::swap(v.inputs[i].data.values[k], v.inputs[i].data.values[k + 1]);
        });
    }
  }
  for (std::size_t i = 0; i < p.program.steps.size(); ++i) {
    for (std::size_t k = 0; k < p.program.steps[i].args.size(); ++k) {
      const Arg& arg = p.program.steps[i].args[k];
      if (!arg.is_scalar()) continue;
      for (const Real value : simpler_values(arg.scalar_dtype(), arg.scalar))
        p.vary([&](Program& v) { v.steps[i].args[k].scalar = value; });
    }
  }
}

}  // namespace tensorcheck
