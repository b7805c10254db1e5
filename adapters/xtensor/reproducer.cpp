// In xtensor a fault may belong to the C++ type of an operand. So this follows the adapter's choice
// of type for each one (forms.hpp), and of the steps that stay unevaluated (fused.cpp).

#include "adapters/xtensor/reproducer.hpp"

#include <fmt/format.h>

#include "adapters/cpp_source/text.hpp"
#include "adapters/xtensor/scaffold.hpp"
#include "adapters/xtensor/spelling.hpp"

namespace tensorcheck::xtensor {
namespace {

/// The C++ type of a variable or an operand.
enum class Type : std::uint8_t { scalar, rows, columns, strided, range, broadcast, reshaped, lazy };

struct Variable {
  Type type = Type::rows;
  DType dtype = DType::float64;
  bool dtype_is_sure = true;  ///< Otherwise only its kind is.
  Index rank = 0;
  TensorId owner = no_tensor;  ///< The container of its elements.
  bool direct = true;          ///< Not a view of another view.
  std::string expression;      ///< That gave it.
};

struct Operand {
  std::string text;
  Type type;
  bool direct = true;
};

std::string whole(const std::string& container) {
  return fmt::format("xt::strided_view({}, {{xt::ellipsis()}})", container);
}

/// Whether the adapter passes this type as it is. Otherwise a strided view stands in for it.
bool keeps_type(Type type, const Forms& forms) {
  return (type == Type::columns && forms.columns) || (type == Type::range && forms.range) ||
         (type == Type::broadcast && forms.broadcast);
}

/// The ops that give a view with strides of their operand's container.
const OpSet& strided_ops() {
  static const OpSet ops = ops_of(Family::view) - OpSet{Op::diagonal};
  return ops;
}

Index result_rank(const Step& step, Index widest) {
  if (family_of(step.op) == Family::reduction && !step.keepdims)
    return step.axes ? widest - std::ssize(*step.axes) : 0;
  if (step.op == Op::broadcast_to || step.op == Op::reshape) return std::ssize(step.shape);
  if (schema_of(step.op).has(Role::new_axis)) return widest + 1;
  if (step.op == Op::squeeze || step.op == Op::diagonal) return widest - 1;
  if (has_key(step)) return 1;
  if (!step.repetitions.empty()) return std::max(widest, std::ssize(step.repetitions));
  return widest + std::ranges::count(step.at, Subscript::Type::new_axis, &Subscript::type) -
         std::ranges::count(step.at, Subscript::Type::integer, &Subscript::type);
}

class Writer {
 public:
  explicit Writer(const Reproduction& reproduction)
      : reproduction_(reproduction),
        program_(cpp_source::program_of(reproduction)),
        names_(variable_names(program_)),
        variables_(names_.size()) {}

  std::string source() && {
    for (const Input& input : program_.inputs) {
      const bool columns = has_hint(input.hints, "layout", "column_major");
      variables_[input.id] = {.type = columns ? Type::columns : Type::rows,
                              .dtype = input.data.dtype,
                              .rank = std::ssize(input.data.shape),
                              .owner = input.id};
      std::ranges::move(spelling::input(names_[input.id], input),
                        std::back_inserter(parts_.inputs));
    }
    for (const Step& step : program_.steps) parts_.steps.push_back(statement(step));
    parts_.names = names_;
    add_scaffold(parts_);
    return assemble(reproduction_, parts_);
  }

 private:
  Variable& variable(const Step& step, std::size_t i) { return variables_[step.args[i].tensor]; }

  [[nodiscard]] std::string definition(TensorId id) const {
    const Variable& made = variables_[id];
    return made.type == Type::rows
               ? fmt::format("auto {} = evaluated({});", names_[id], made.expression)
               : fmt::format("auto {} = {};", names_[id], made.expression);
  }

  /// The first tensor among the step's values, whose dtype a host scalar takes.
  static TensorId leading_tensor(const Step& step) {
    const std::size_t first = step.op == Op::where ? 1 : 0;
    return step.args[step.args[first].is_scalar() ? first + 1 : first].tensor;
  }

  [[nodiscard]] std::string scalar(const Step& step, const Arg& arg) const {
    const TensorId id = leading_tensor(step);
    const Variable& tensor = variables_[id];
    if (kind_of(arg.scalar_dtype()) > kind_of(tensor.dtype))
      return spelling::scalar(arg.scalar_dtype(), arg.scalar);
    if (tensor.dtype_is_sure) return spelling::scalar(tensor.dtype, arg.scalar);
    return fmt::format("decltype({})::value_type({})", names_[id],
                       cpp_source::literal(arg.scalar_dtype(), arg.scalar));
  }

  Operand operand(const Step& step, std::size_t i, bool fused) {
    const Arg& arg = step.args[i];
    if (arg.is_scalar()) return {scalar(step, arg), Type::scalar};
    const Variable& given = variable(step, i);
    const std::string& name = names_[arg.tensor];
    const std::string& owner = names_[given.owner];
    const Kernel& kernel = spelling::kernel_for(step, variables_[leading_tensor(step)].dtype);
    const bool kept = !fused && keeps_type(given.type, i == 0 ? kernel.first : kernel.others);
    if (given.type == Type::columns && !kept) return {whole(name), Type::strided};
    if (given.type == Type::range && !kept)
      return {spelling::expression(*program_.producer(arg.tensor), given.dtype, {owner}),
              Type::strided};
    if (given.type == Type::reshaped || (given.type == Type::broadcast && !kept))
      return {fmt::format("strided({}, {})", owner, name), Type::strided};
    return {name, given.type, given.direct};
  }

  /// The result's dtype and rank. A lazy one has no check to tell its dtype.
  Variable result_of(const Step& step) {
    const Variable& leading = variables_[leading_tensor(step)];
    Variable result{.dtype = leading.dtype, .owner = step.out};
    for (const Arg& arg : step.args) {
      if (!is_value(step, &arg - step.args.data()) && step.op != Op::where) continue;
      const DType dtype = arg.is_scalar() ? arg.scalar_dtype() : variables_[arg.tensor].dtype;
      if (!arg.is_scalar() || kind_of(dtype) > kind_of(result.dtype))
        result.dtype = std::max(result.dtype, dtype);
      if (!arg.is_scalar()) result.rank = std::max(result.rank, variables_[arg.tensor].rank);
    }
    result.rank = result_rank(step, result.rank);
    if (step.op == Op::matmul) result.rank = variable(step, 0).rank + variable(step, 1).rank - 2;
    if (step.op == Op::mean && !is_float(result.dtype)) result.dtype = DType::float64;
    if (step.op == Op::sum || step.op == Op::prod)
      result.dtype = std::max(result.dtype, DType::int32);
    if (step.op == Op::astype) result.dtype = step.dtype;
    if (OpSet::range(Op::equal, Op::greater_equal).contains(step.op)) result.dtype = DType::boolean;
    const auto check = std::ranges::find(reproduction_.checks, step.out, &Check::tensor);
    if (check != reproduction_.checks.end()) result.dtype = check->dtype;
    result.dtype_is_sure = check != reproduction_.checks.end() || is_float(result.dtype);
    return result;
  }

  /// Whether this step or a later one writes to the container, or to a view of it.
  [[nodiscard]] bool is_written_after(const Step& step, TensorId owner) const {
    const auto writes_to_it = [&](const Step& later) {
      if (!write_ops.contains(later.op)) return false;
      for (TensorId id = later.args[0].tensor; id != owner;) {
        const Step* made = program_.producer(id);
        if (made == nullptr || !strided_ops().contains(made->op)) return false;
        id = made->args[0].tensor;
      }
      return true;
    };
    return std::any_of(&step, &program_.steps.back() + 1, writes_to_it);
  }

  spelling::Leading leading(const Step& step, const Operand& first) {
    if (first.type == Type::scalar) return {};
    return {names_[step.args[0].tensor], variable(step, 0).rank,
            first.type == Type::rows || first.type == Type::columns};
  }

  void make_view(const Step& step, const Operand& of, Variable& result) {
    const Variable& base = variable(step, 0);
    result.expression = spelling::expression(step, base.dtype, {of.text}, leading(step, of));
    // Elements that may be unevenly spaced are copied, unless a write needs them to be shared.
    const bool is_even = of.type == Type::rows || (of.type == Type::strided && base.rank == 1);
    if (step.op == Op::reshape && !is_even && !is_written_after(step, base.owner)) return;
    result.type = Type::strided;
    result.owner = base.owner;
    result.direct = of.type == Type::rows;
    if (step.op == Op::reshape) result.type = Type::reshaped;
    if (step.op == Op::broadcast_to) result.type = Type::broadcast;
    if (of.type != Type::rows || base.dtype != DType::float64 || step.at.size() != 1) return;
    if (const Subscript& slice = step.at.front();
        has_hint(step.hints, "view", "static") && slice.start && slice.stop && !slice.step) {
      result.type = Type::range;
      result.expression =
          fmt::format("xt::view({}, xt::range({}, {}))", of.text, *slice.start, *slice.stop);
    }
  }

  std::string write(const Step& step, Operand to, Operand from) {
    const bool to_container = to.type == Type::rows || to.type == Type::columns;
    if (step.op != Op::assign) {
      if (to_container && from.type != Type::scalar)
        variable(step, 0).rank = std::max(variable(step, 0).rank, variable(step, 1).rank);
      return spelling::expression(step, variable(step, 0).dtype, {to.text, from.text}) + ";";
    }
    // Between views of one C++ type, `=` is another function. The adapter's strided views are all
    // of one type, and its view of a whole container is of another.
    if (to_container) to.text = whole(to.text);
    if (from.type == Type::strided) {
      const auto layout = [&](std::size_t i) { return variables_[variable(step, i).owner].type; };
      const bool alike = to.direct && from.direct && layout(0) == layout(1);
      const bool made_alike = to.type == Type::strided && !alike;
      if (made_alike) to.text = fmt::format("plain({})", to.text);
      if (made_alike || (to_container && alike)) from.text = fmt::format("plain({})", from.text);
    }
    return fmt::format("{} = {};", to.text, from.text);
  }

  std::string statement(const Step& step) {
    const bool fused = step.lazy || std::ranges::any_of(step.args, [&](const Arg& arg) {
                         return !arg.is_scalar() && variables_[arg.tensor].type == Type::lazy;
                       });
    std::vector<Operand> operands;
    std::vector<std::string> texts;
    texts.reserve(step.args.size());
    for (std::size_t i = 0; i < step.args.size(); ++i)
      texts.push_back(operands.emplace_back(operand(step, i, fused)).text);
    if (write_ops.contains(step.op)) return write(step, operands[0], operands[1]);
    if (OpSet{Op::var, Op::std}.contains(step.op) && texts[0] != names_[step.args[0].tensor])
      texts[0] = fmt::format("lvalue({})", texts[0]);

    Variable result = result_of(step);
    if (step.lazy) result.type = Type::lazy;
    if (strided_ops().contains(step.op)) {
      make_view(step, operands[0], result);
    } else {
      result.expression = spelling::expression(step, variables_[leading_tensor(step)].dtype, texts,
                                               leading(step, operands[0]));
    }
    variables_[step.out] = std::move(result);
    return definition(step.out);
  }

  const Reproduction& reproduction_;
  const Program& program_;
  std::vector<std::string> names_;
  std::vector<Variable> variables_;
  cpp_source::Parts parts_;
};

}  // namespace

std::string reproducer(const Reproduction& reproduction) { return Writer(reproduction).source(); }

}  // namespace tensorcheck::xtensor
