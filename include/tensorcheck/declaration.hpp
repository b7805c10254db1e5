// What a backend says about itself: capabilities, conventions and known faults.
#pragma once

#include <tensorcheck/case.hpp>
#include <tensorcheck/conventions.hpp>
#include <tensorcheck/expression.hpp>
#include <tensorcheck/tag.hpp>

namespace tensorcheck {

/// A hint that the generators should give now and then.
struct HintChoice {
  std::string key;
  std::string value;
  OpSet ops;  ///< The steps that take it; none means inputs.
};

/// A backend that takes training cases whole: a native optimizer, or a user's loop.
struct TrainingCapabilities {
  DTypeSet dtypes;  ///< None: training cases reach the backend only as programs.
  TagSet options;   ///< Of `training_options`.
  /// The dtype that the loop computes in, if narrower than that of the values it is given.
  DType precision = DType::float64;
};

/// An op of the user's own: a formula over ours, for which the backend has a kernel. The other
/// fields are the terms on which the kernel takes operands. docs/reference/cpp-api.md describes
/// them.
struct UserOp {
  std::shared_ptr<const FunctionDef> definition;
  DTypeSet dtypes;              ///< Its operands share one of these.
  std::string shapes;           ///< As `"... d, d"`. Empty: any that broadcast.
  bool broadcasts = true;       ///< Whether the operands' leading axes may differ.
  std::vector<Domain> domains;  ///< By operand. Where there is none: moderate.
  bool differentiable = true;   ///< Whether `backward` flows through the kernel.
  bool special_values = true;   ///< Whether it follows the formula at NaN, infinities and extremes.
};

/// Throws an InputError that names the op, and what is wrong with it.
void validate(const UserOp& op);

/// A part of a library's domain: it takes a step of these ops only if the condition holds.
struct Restriction {
  OpSet ops;
  Expression condition;
  std::string source;  ///< What it leaves out, and where the library says so.
};

/// Throws an InputError if it has no op or no condition, or the condition depends on values.
void validate(const Restriction& restriction);

/// A backend that compiles each `call` as a whole. docs/reference/protocol.md describes it.
struct CompilerCapabilities {
  /// The earliest first: eager mode, then what the hint `stage` may ask for. The last is the usual.
  std::vector<std::string> stages;
  Index programs_per_graph = 1;    ///< How many independent programs are best compiled as one.
  double seconds_per_graph = 0;    ///< Roughly, for the smallest.
  double seconds_per_program = 0;  ///< For each further program in it.
};

struct Capabilities {
  /// By op, the dtypes of the operands that it takes.
  std::array<DTypeSet, count_of<Op>> dtypes_by_op{};
  OpSet mixed_dtypes;  ///< The ops that take operands of different dtypes.
  bool mixed_dtypes_on_views = true;
  bool host_scalars = true;
  bool empty_tensors = true;
  bool lazy_steps = false;  ///< Whether `lazy` makes a difference to it.
  Index min_rank = 0;
  Index max_rank = 8;
  std::vector<HintChoice> hints;
  TrainingCapabilities training;
  double seconds_per_case = 0;  ///< Roughly, where above a millisecond: it gets fewer cases.
  /// The same for a new shape. It then gets its shapes from a small pool.
  double seconds_per_new_shape = 0;
  std::vector<UserOp> kernels;
  std::vector<Restriction> domain;
  OpSet into;                    ///< The ops that can put their result into a given tensor.
  bool recorded_writes = false;  ///< Its `backward` follows rules G3 and G4.
  /// Its transforms follow those rules too, for a function that writes.
  bool writes_in_transforms = false;
  CompilerCapabilities compiler;

  void allow(OpSet ops, DTypeSet dtypes);
  [[nodiscard]] DTypeSet dtypes(Op op) const { return dtypes_by_op[static_cast<std::size_t>(op)]; }
  [[nodiscard]] bool has(Op op) const { return !dtypes(op).empty(); }
  [[nodiscard]] DTypeSet dtypes() const;
  [[nodiscard]] OpSet ops() const;
  /// Those that compute, view or write, and that it does not have.
  [[nodiscard]] OpSet lacking_ops() const;
  /// Null, if the backend has no kernel for the function.
  [[nodiscard]] const UserOp* kernel_for(const FunctionDef& function) const;
  /// A training loop does not.
  [[nodiscard]] bool takes_programs() const { return !ops().empty() || !kernels.empty(); }
  [[nodiscard]] bool compiles() const { return !compiler.stages.empty(); }
  [[nodiscard]] bool takes_calls() const { return has(Op::call); }
  [[nodiscard]] bool has_autograd() const { return has(Op::backward); }
};

/// How an observation differs from the expectation.
enum class Mismatch : std::uint8_t {
  value,
  shape,
  dtype,
  aliasing,
  gradient,
  missing_refusal,
  refusal,
  crash,
  timeout,
  unreadable,
  inaccurate,  ///< A value or a gradient within its bound, but far beyond the typical error.
};
constexpr auto names(Mismatch /*unused*/) {
  return name_list("value", "shape", "dtype", "aliasing", "gradient", "missing-refusal", "refusal",
                   "crash", "timeout", "unreadable", "inaccurate");
}

/// The name that stands in place of an op when a whole training case is wrong.
inline constexpr std::string_view training_op = "train";

/// A failure matches if its op and kind are listed, it has all of `tags` and none of `without`, and
/// each further field that is set holds. docs/reference/known-faults.md describes them.
struct FaultMatch {
  std::vector<std::string> ops;
  EnumSet<Mismatch> kinds;
  TagSet tags;
  TagSet without;
  Expression when;
  std::string message;  ///< A part of what the library says.

  // What the fault makes of the result.
  Expression gives;
  Expression within;
  Expression among;
  std::map<std::string, std::string> as_if;  ///< Conventions.
  std::vector<std::string> mistakes;         ///< Of a training loop.
  /// The step may show or write any memory. In a file this is the key `strays`.
  bool corrupts_memory = false;

  [[nodiscard]] bool predicts() const {
    return gives || within || among || !as_if.empty() || !mistakes.empty();
  }
  /// Whether any wrong result of its kinds will do, or any refusal or crash.
  [[nodiscard]] bool predicts_nothing() const { return !predicts() && message.empty(); }
  /// Whether it has only ops, kinds and tags, as in a file of format 1.
  [[nodiscard]] bool is_plain() const {
    return !predicts() && !when && message.empty() && !corrupts_memory;
  }
};

/// A wrong tensor, as a library gave it.
struct RecordedTensor {
  std::optional<Array> array;  ///< None if even its shape, or whether it is wrong, varies.
  std::vector<Index> varies;   ///< The positions of values that differ from run to run.
};

/// What a library gave for the case of a known fault.
struct RecordedFailure {
  Mismatch kind = Mismatch::value;
  std::string message;                            ///< A part of what it said.
  std::map<std::string, RecordedTensor> tensors;  ///< By name.
};

/// How much a known fault matters. docs/reference/known-faults.md defines each.
enum class Severity : std::uint8_t { silent, loud, minor, intended, unlabelled };
constexpr auto names(Severity /*unused*/) {
  return name_list("silent", "loud", "minor", "intended", "");
}

struct KnownFault {
  std::string id;
  std::string summary;
  std::string backend;  ///< Empty: any.
  std::string since;    ///< The first and last versions that have it. Empty: no bound.
  std::string until;
  std::vector<FaultMatch> matches;  ///< Any of them.
  CaseFile example;
  std::string link;
  bool by_processor = false;              ///< Only some processors show it, so it is never stale.
  std::vector<RecordedFailure> observed;  ///< Any of them, since versions may differ.
  Severity severity = Severity::unlabelled;

  [[nodiscard]] bool applies_to(std::string_view name, std::string_view version) const;
};

struct Declaration {
  std::string name;
  std::string version;
  Capabilities capabilities;
  Conventions conventions;
  std::vector<KnownFault> known_faults;
};

/// Compares the leading dotted numbers: 1.13 < 2.9.1 < 2.14.
std::strong_ordering compare_versions(std::string_view a, std::string_view b);

inline constexpr int known_faults_format = 3;

/// Reads a known-faults file and the case files that it names. Throws an InputError.
std::vector<KnownFault> read_known_faults(const std::filesystem::path& path);

}  // namespace tensorcheck
