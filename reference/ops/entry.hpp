// An op is one entry: its schema, what it means in one of the forms below, and its traits.
#pragma once

#include <functional>
#include <map>

#include <tensorcheck/core/indexing.hpp>
#include <tensorcheck/core/promotion.hpp>
#include <tensorcheck/formula.hpp>

#include "program/schema.hpp"
#include "reference/ops/forms/formulas.hpp"
#include "reference/ops/traits.hpp"

namespace tensorcheck {

/// A step with its operands in hand. A host scalar comes as a 0-d tensor.
struct Invocation {
  Engine* engine;
  const Step* step;
  std::span<Tensor* const> operands;
  Arithmetic arithmetic;  ///< Each op sets the dtype.
  const OpConventions* own = nullptr;
  std::size_t result = 0;  ///< Which is asked for, if the op has several.

  [[nodiscard]] const Tensor& operand(std::size_t i = 0) const { return *operands[i]; }
  [[nodiscard]] const Conventions& conventions() const { return *arithmetic.conventions; }
  /// The arithmetic in which the op takes these operands. Throws Unspecified.
  [[nodiscard]] Arithmetic promoted(DTypeRule rule) const;
};

/// For each element of a tensor of this shape, a position in the storage of another.
struct Places {
  static constexpr Index none = -1;

  Shape shape;
  std::vector<Index> positions;
};

/// What a vector-Jacobian product is taken of. A VJP takes forward steps, so that a backend without
/// autograd can too, and gives a gradient that `sum_to_shape` brings to the operand's shape.
struct Vjp {
  const Step* step;
  const Conventions* conventions;
  std::size_t wrt;       ///< Which operand's gradient is asked for.
  Value g;               ///< The gradient of the result.
  Value y;               ///< The result.
  std::vector<Value> x;  ///< The operands, the values among them as tensors of the result's dtype.
  Liberties liberties;   ///< Those of the step, where it was taken.
  std::size_t result = 0;               ///< Which one `y` is, if the op has several.
  std::vector<Value>* parts = nullptr;  ///< For a formula to leave those of its Share.
  mutable std::map<std::string_view, Tensor> shared;  ///< For `once`.
};

/// A part of a VJP that is the same for several operands, and is computed for the first alone.
Value once(const Vjp& d, std::string_view name, const std::function<Value()>& part);

/// Formulas that are all right. The reference allows any, and a sample takes one. The first is the
/// one that is composed, or differentiated in the body of an op.
Value any_of(std::initializer_list<std::function<Value()>> formulas);

/// Two derivatives at a kink, between which all are right. A sample may take one between them,
/// since later steps can be far from both ends there.
Value any_between(const std::function<Value()>& one, const std::function<Value()>& other);

/// Any part of each element, from none to all, as at a tie. `usual` is the one that is composed.
Value any_part_of(const Value& all, const std::function<Value()>& usual);

/// The gradient `g` of each lane, for the elements that attain the lane's result. At a tie each
/// gets an equal part if `evenly`, and otherwise any part.
Value shared_among(const Value& attains, const Value& g, const Axes& lanes, bool evenly = false);

/// True wherever the condition may hold. A composed gradient takes the condition itself.
Value possibly(const Value& condition);

/// Whether the steps that make `x` are composed or differentiated, so that it must stay their
/// result.
bool keeps_its_steps(const Value& x);

/// Whether a derivative is being taken of `x`. A VJP must then be right around its operands too.
bool is_differentiated(const Value& x);

/// For where some libraries give a view and some a copy: a write to either is then unspecified.
Tensor view_or_copy(const Tensor& x);

// The forms. An op without a `vjp` passes no gradient. A `linear` one is so in each operand: its
// VJP has one formula, and IEEE arithmetic settles the NaNs and infinities in it.

/// Each element of the result comes from those of the broadcast operands at its index.
struct Elementwise {
  DTypeRule dtype = promote::common;
  std::optional<DType> gives;  ///< If not the dtype that it computes in.
  ElementFormula value;        ///< None, for an op of integers alone.
  Ball (*integers)(const Arithmetic&, WideInt, WideInt) = nullptr;  ///< If `value` needs floats.
  /// Of the operands as a whole, once their shapes fit.
  void (*check)(const Invocation&) = nullptr;
  Value (*vjp)(const Vjp&) = nullptr;
  bool linear = false;
  DTypeSet leaves_unchanged;  ///< Of these dtypes, a library may give the operand itself.
};

/// Each element of the result combines one lane of the operand.
struct Reduction {
  /// The request for a VJP, with the gradient reshaped to the operand's rank.
  struct Lanes {
    const Vjp* vjp;
    Axes axes;
    Index length;
    Value x;
    Value g;
  };

  /// What an empty lane gives.
  enum class Empty : std::uint8_t { identity, as_empty_max, refusal };

  DTypeRule dtype = promote::common;
  std::optional<DType> gives;  ///< If not the dtype that it computes in.
  LaneFormula value;
  Empty empty = Empty::identity;
  Value (*vjp)(const Lanes&) = nullptr;
  bool linear = false;
};

/// Each element of the result comes from those up to its own, along one axis.
struct Scan {
  DTypeRule dtype = promote::common;
  void (*in_place)(const Arithmetic&, std::span<Ball>) = nullptr;
  Value (*vjp)(const Vjp&) = nullptr;
  bool linear = false;
};

/// Each element of the result is one of the first operand's, or zero. They share one derivative.
struct Gather {
  Family family{};
  Places (*places)(const Invocation&) = nullptr;
  bool is_mask = false;  ///< As with `where`, a library may multiply the gradient by the mask.
};

/// A new shape, strides and offset on the operand's storage.
struct View {
  Tensor (*select)(const Invocation&) = nullptr;
  Value (*vjp)(const Vjp&) = nullptr;
};

/// The first operand, or the part of it that a key selects, takes the values of the second, or of
/// an elementwise op on the two.
struct Write {
  std::optional<Op> combine;
  DTypeRule dtype = promote::common;  ///< Of the new values, before they are stored.
};

/// An op that has its value, its bound and its derivative from a formula over others.
struct Defined {
  Family family{};
  DTypeRule dtype = promote::common;
  /// On operands of that dtype. Where libraries use other formulas, it lists them with `any_of`.
  Value (*body)(const Step&, std::span<const Value>) = nullptr;
  /// What libraries usually compute in place of the body's own VJP. Both are right.
  Value (*usual_vjp)(const Vjp&) = nullptr;
  /// Libraries have more formulas than can be listed: see `Liberty::own_formula`.
  bool is_open = false;
  bool body_has_vjp = true;  ///< Otherwise `usual_vjp` alone counts.
};

/// Any other op that computes its own balls.
struct Primitive {
  Family family{};
  std::function<Tensor(const Invocation&)> kernel;  ///< None, if the engine itself takes the step.
  std::function<Value(const Vjp&)> vjp;
  bool linear = false;
};

// Each form comes down to a Primitive. They are in forms/.
inline Primitive as_primitive(Primitive form, const Schema& /*unused*/) { return form; }
Primitive as_primitive(const Elementwise& form, const Schema& schema);
Primitive as_primitive(const Reduction& form, const Schema& schema);
Primitive as_primitive(const Scan& form, const Schema& schema);
Primitive as_primitive(const Gather& form, const Schema& schema);
Primitive as_primitive(const View& form, const Schema& schema);
Primitive as_primitive(const Write& form, Schema& schema);
Primitive as_primitive(const Defined& form, const Schema& schema);

struct OpEntry : Primitive {
  Schema schema;
  Traits traits;
};

struct OpTable {
  /// The build makes an enumerator of the name in each `define(Op::name`.
  void define(Op op, Schema schema, const auto& form, Traits traits = {}) {
    Primitive primitive = as_primitive(form, schema);
    if constexpr (requires { form.body; }) traits.written_out = form.body;
    schema.name = name_of(op);
    schema.family = primitive.family;
    entries[static_cast<std::size_t>(op)] = {std::move(primitive), std::move(schema), traits};
  }

  std::array<OpEntry, count_of<Op>> entries;
};

// One for each file of entries. table.cpp calls them.
using Entries = void(OpTable&);
Entries define_arithmetic, define_comparisons, define_matmul, define_unary, define_reductions,
    define_views, define_writes, define_joins, define_lanewise, define_control, define_functions,
    define_activations, define_statistics, define_scans, define_rearrangements, define_gathers,
    define_norms, define_layers, define_trigonometry, define_bits, define_sorting,
    define_tensor_products, define_convolutions, define_pooling;

const OpEntry& entry_of(Op op);

inline const Traits& traits_of(Op op) { return entry_of(op).traits; }
inline bool is_differentiable(Op op) { return entry_of(op).vjp != nullptr; }

// Short names for the entries' parameters.
namespace entries {
using A = const Arithmetic&;
using D = const Vjp&;
using S = const Step&;
using Args = std::span<const Value>;
using Attributes = decltype(Step::attributes);
}  // namespace entries

}  // namespace tensorcheck
