// A case is a small tensor program: inputs, then steps.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <tensorcheck/op.hpp>
#include <tensorcheck/shape.hpp>

namespace tensorcheck {

/// A position in `Program::names`.
using TensorId = int;
inline constexpr TensorId no_tensor = -1;

/// Choices that change no meaning but must replay, such as a memory layout.
using Hints = std::map<std::string, std::string, std::less<>>;

bool has_hint(const Hints& hints, std::string_view key, std::string_view value);

/// A tensor, or a host scalar.
struct Arg {
  TensorId tensor = no_tensor;
  bool is_float = false;  ///< Of a scalar: `2.0` and not `2`.
  Real scalar = 0;

  static Arg of(TensorId tensor) { return {.tensor = tensor}; }
  static Arg integer(Real value) { return {.is_float = false, .scalar = value}; }
  static Arg floating(Real value) { return {.is_float = true, .scalar = value}; }

  [[nodiscard]] bool is_scalar() const { return tensor == no_tensor; }
  [[nodiscard]] DType scalar_dtype() const { return is_float ? DType::float64 : DType::int64; }
};

/// One entry of an index expression, with Python's meaning.
struct Subscript {
  enum class Type : std::uint8_t { integer, slice, new_axis, ellipsis, tensor };

  Type type = Type::slice;
  Index position = 0;  ///< Of an integer.
  std::optional<Index> start;
  std::optional<Index> stop;
  std::optional<Index> step;

  static Subscript at(Index position) { return {.type = Type::integer, .position = position}; }
  static Subscript slice(std::optional<Index> start = {}, std::optional<Index> stop = {},
                         std::optional<Index> step = {}) {
    return {.start = start, .stop = stop, .step = step};
  }
  static Subscript new_axis() { return {.type = Type::new_axis}; }
  static Subscript ellipsis() { return {.type = Type::ellipsis}; }
  /// Stands for the next of the index tensors, which end the step's arguments.
  static Subscript tensor() { return {.type = Type::tensor}; }

  [[nodiscard]] bool takes_an_axis() const {
    return type != Type::new_axis && type != Type::ellipsis;
  }
  bool operator==(const Subscript&) const = default;
};

/// What a loss makes of the losses of its items.
enum class Reduce : std::uint8_t { mean, sum, none };
constexpr auto names(Reduce /*unused*/) { return name_list("mean", "sum", "none"); }

using List = std::vector<Index>;

/// The value of an attribute, or nothing. A choice is held as its position among the choices.
using AttributeValue =
    std::variant<std::monostate, bool, Index, double, List, std::vector<Subscript>, std::string>;

struct FunctionDef;

/// An op's entry says which attributes its steps have. Any can be read by its key in a case file,
/// as `step.number("epsilon")`. Those that are members here can also be written in braces.
struct Step {
  Op op = Op::add;
  TensorId out = no_tensor;
  std::vector<Arg> args;

  std::optional<Axes> axes;      ///< Reductions and `flip` (all, if absent), and `permute_dims`.
  bool keepdims = false;         ///< Reductions.
  Shape shape;                   ///< `broadcast_to`, `reshape`.
  Index axis = 0;                ///< The ops that take one axis.
  std::vector<Subscript> at;     ///< `index`, and a write with a key.
  DType dtype = DType::float64;  ///< `astype`.

  /// The result is used exactly once, before any later write, and is never observed.
  bool lazy = false;
  Hints hints;

  std::shared_ptr<const FunctionDef> function;  ///< `call`, `vjp`, `jvp`, `vmap`.
  std::vector<TensorId> more_outs;              ///< The results after the first.

  Index shift = 0;                  ///< `roll`.
  Index k = 0;                      ///< `tril`, `triu`, `diagonal`: how far above the main one.
  List repetitions;                 ///< `tile`.
  List widths;                      ///< `pad`: before and after the first axis, then the second...
  double correction = 0;            ///< `var`, `std`.
  double epsilon = 1e-5;            ///< `layer_norm`, `rms_norm`.
  Index ignore_index = -100;        ///< The losses.
  Reduce reduction = Reduce::mean;  ///< The losses.
  bool causal = false;              ///< `attention`.
  Op inner = Op::copy;              ///< `into`: the op that is taken on the other arguments.

  Index wrt = 0;                              ///< `vjp`, `jvp`: the position of a parameter.
  std::vector<std::optional<Index>> in_axes;  ///< `vmap`: none for an argument that is not mapped.
  Index out_axis = 0;                         ///< `vmap`.

  std::map<std::string, AttributeValue, std::less<>> attributes;  ///< Every other one, by key.

  // Each throws an InputError unless the op has an attribute of that key and type.
  [[nodiscard]] bool flag(std::string_view key) const;
  [[nodiscard]] Index integer(std::string_view key) const;
  [[nodiscard]] double number(std::string_view key) const;
  [[nodiscard]] std::string_view choice(std::string_view key) const;
  [[nodiscard]] List list(std::string_view key) const;
  [[nodiscard]] std::string text(std::string_view key) const;

  /// Every tensor that the step defines.
  [[nodiscard]] std::vector<TensorId> outs() const;
  [[nodiscard]] bool defines(TensorId id) const;
  void set_outs(const std::vector<TensorId>& ids);
};

struct Input {
  TensorId id = no_tensor;
  Array data;
  bool requires_grad = false;
  Hints hints;
};

struct Program {
  std::vector<std::string> names;  ///< One per tensor; a generated program leaves them empty.
  std::vector<Input> inputs;
  std::vector<Step> steps;
  bool is_format_1 = false;  ///< Then a write under a gradient is unspecified.

  TensorId new_tensor(std::string name = "");
  [[nodiscard]] std::string name(TensorId id) const;
  [[nodiscard]] const Input* input(TensorId id) const;
  [[nodiscard]] const Step* producer(TensorId id) const;
  [[nodiscard]] bool uses(OpSet ops) const;  ///< Also within the functions that it calls.
  [[nodiscard]] Index input_elements() const;

  /// The first `count` steps, less the lazy ones whose user is cut off.
  [[nodiscard]] Program prefix(std::size_t count) const;
};

/// Steps that see only their parameters. The steps that call a function share it.
struct FunctionDef {
  std::string name;
  Program body;  ///< It has no inputs, and tensor ids of its own.
  std::vector<TensorId> params;
  std::vector<TensorId> returns;
  bool kernel = false;  ///< It defines a user's op, which a backend may compute in its own way.
};

/// The name of the step's op in a case file. A user's op goes by its own.
std::string_view op_name(const Step& step);

/// In a program, `into` is a write: its arguments are the destination and those of the inner op.
inline bool is_into(const Step& step) { return step.op == Op::into; }
/// The inner op's own step, with the destination as its `out`. Any other step stays as it is.
Step without_into(Step step);
/// The reverse: the `into` step that writes this step's result to its `out`.
Step into_its_out(Step step);

/// The arguments that stand for the tensors of the step's `at`.
std::span<const Arg> index_tensors(const Step& step);

/// Throws an InputError unless every step has the arguments and keys of its op, and every tensor
/// is defined once, before its use. Shapes and dtypes are the reference's business.
void validate(const Program& program);

}  // namespace tensorcheck
