// Faults planted in the reference backend, and variations of it that are right.
#pragma once

#include <functional>

#include <tensorcheck/core/map.hpp>

#include "properties/judge/reference_backend.hpp"

namespace tensorcheck::planted {

/// A step about to be taken. A plant either takes it, in its own way, or leaves it alone.
class Site {
 public:
  Site(Engine& engine, const Step& step) : engine(engine), step(step) {}

  /// Whether it is this op, with tensors for operands.
  [[nodiscard]] bool is(Op op) const;
  [[nodiscard]] bool is(Op op, DType dtype) const;
  [[nodiscard]] Value value(std::size_t i = 0) const;
  [[nodiscard]] const Tensor& operand(std::size_t i = 0) const { return value(i).tensor(); }
  [[nodiscard]] std::vector<Real> values(std::size_t i = 0) const {
    return operand(i).to_array().values;
  }

  /// Each takes the step, or one like it, and gives the tensor that it makes or writes to.
  Tensor& take() { return take(step); }
  Tensor& take(const Step& changed);
  Tensor& take_with(std::size_t i, Tensor operand);

  /// Replaces each element of the result with `change(position, element)`.
  void corrupt(const std::function<Real(Index, Real)>& change);
  /// Computes each element from those of the operands at its index.
  void map(const std::function<Real(Real, Real)>& function);
  /// Computes each element of a reduction from its lane.
  void fold(const std::function<Real(std::vector<Real>)>& function);
  /// Computes each lane of the result from the operand's, along the step's axis.
  void along(const std::function<std::vector<Real>(std::vector<Real>)>& function);
  /// The right values, with the gradient of another expression.
  void differentiate_as(const std::function<Value()>& expression);

  [[nodiscard]] bool taken() const { return taken_; }

  Engine& engine;
  const Step& step;

 private:
  bool taken_ = false;
};

struct Plant {
  std::string_view name;
  std::string_view op;  ///< The one that must be blamed.
  void (*at_step)(Site&) = nullptr;
  void (*declare)(Conventions&) = nullptr;
  /// A training loop that follows other conventions than it declares, or changes the case.
  void (*in_training)(Training&, Conventions&) = nullptr;
  std::string_view sought_in;  ///< The suite or property to search first, if that saves time.
};

constexpr Plant found_by(std::string_view suite_or_property, Plant plant) {
  plant.sought_in = suite_or_property;
  return plant;
}

std::span<const Plant> indexing_faults();
std::span<const Plant> numeric_faults();
std::span<const Plant> sharing_faults();
std::span<const Plant> gradient_faults();
std::span<const Plant> axis_faults();
std::span<const Plant> function_faults();
std::span<const Plant> size_faults();
std::span<const Plant> transform_faults();
std::span<const Plant> array_api_faults();
std::span<const Plant> window_faults();
std::span<const Plant> variants_of_array_api();
std::span<const Plant> variants_of_windows();
std::span<const Plant> variants_of_transforms();
std::span<const Plant> variants_of_functions();
std::span<const Plant> valid_variants();

/// All but the variants.
std::vector<Plant> all_faults();

class PlantedBackend : public ReferenceBackend {
 public:
  explicit PlantedBackend(const Plant& plant);

 protected:
  void take(Engine& engine, const Step& step) override;
  Observation train(const Training& training) override;

 private:
  Plant plant_;
};

/// Gives the backend the known faults of libtorch and xtensor, to see that they hide nothing.
void add_real_known_faults(Declaration& declaration);

}  // namespace tensorcheck::planted
