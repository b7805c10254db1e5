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

/// A sum of gradients, as it should be.
struct Sum {
  Samples value;
  Samples magnitude;    ///< The sum of its terms' sizes.
  Index roundings = 1;  ///< That a library may have made on the way.

  static Sum of(const Samples& samples);
  void add(const Sum& other);
  void scale(double factor);
};

/// The one that rounds more.
DType narrower(DType one, DType other);

bool are_zero(std::span<const double> samples);

class Sampling {
 public:
  /// Of a window that has a step.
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
  /// The factor that makes the sum what is seen, if one does. Each of `usual` is taken as exact.
  [[nodiscard]] std::optional<Factor> factor_of(const Samples& seen, const Sum& sum,
                                                std::initializer_list<double> usual) const;

 private:
  [[nodiscard]] double tolerance(const Sum& sum, Index parameter, double factor) const;

  std::vector<DType> dtypes_;
  std::size_t each_;
};

}  // namespace tensorcheck::training::watch
