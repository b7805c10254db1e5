// Compares samples of gradients, within the roundoff of each parameter's dtype.
#pragma once

#include <optional>
#include <span>

#include "training/watch/hooks/record.hpp"

namespace tensorcheck::training::watch {

/// A factor, and a bound on its relative error.
struct Factor {
  double value = 1;
  double error = 0;

  Factor& operator*=(const Factor& other) {
    value *= other.value;
    error += other.error;
    return *this;
  }
};

/// An expected sum of gradients, with what is needed to bound its rounding error.
struct Sum {
  Samples value;
  Samples magnitude;    ///< The sum of the terms' absolute values.
  Index roundings = 1;  ///< How often a library may have rounded it.

  static Sum of(const Samples& samples);
  void add(const Sum& other);
  void scale(double factor);
};

/// The dtype with the larger roundoff.
DType narrower(DType one, DType other);

bool are_zero(std::span<const double> samples);

/// Knows which samples belong to which parameter, and compares them within its roundoff.
class Sampling {
 public:
  /// The record must end with a step.
  explicit Sampling(const Record& record)
      : dtypes_(record.dtypes), each_(record.events.back().before.size() / dtypes_.size()) {}

  [[nodiscard]] Index parameters() const { return std::ssize(dtypes_); }
  [[nodiscard]] std::span<const double> of(const Samples& all, Index parameter) const {
    return std::span(all).subspan(parameter * each_, each_);
  }
  [[nodiscard]] DType dtype_at(std::size_t sample) const { return dtypes_[sample / each_]; }
  [[nodiscard]] bool is_zero(const Samples& all, Index parameter) const {
    return are_zero(of(all, parameter));
  }
  void clear(Sum& sum, Index parameter) const;

  [[nodiscard]] bool is_multiple(const Samples& seen, const Sum& sum, double factor = 1) const;
  [[nodiscard]] bool is_multiple_in(Index parameter, const Samples& seen, const Sum& sum,
                                    double factor) const;
  /// The factor by which `seen` is a multiple of the sum, if it is one. The factors of `usual` are
  /// tried first, and have no error.
  [[nodiscard]] std::optional<Factor> factor_of(const Samples& seen, const Sum& sum,
                                                std::initializer_list<double> usual) const;

 private:
  [[nodiscard]] double tolerance(const Sum& sum, Index parameter, double factor) const;

  std::vector<DType> dtypes_;
  std::size_t each_;
};

}  // namespace tensorcheck::training::watch
