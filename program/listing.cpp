#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tensorcheck/listing.hpp>

#include "program/functions.hpp"

namespace tensorcheck {
namespace {

std::string format_subscript(const Subscript& subscript) {
  const auto bound = [](std::optional<Index> value) { return value ? std::to_string(*value) : ""; };
  switch (subscript.type) {
    case Subscript::Type::integer: return std::to_string(subscript.position);
    case Subscript::Type::new_axis: return "newaxis";
    case Subscript::Type::ellipsis: return "...";
    case Subscript::Type::tensor: return "tensor";
    case Subscript::Type::slice: break;
  }
  return fmt::format("{}:{}{}{}", bound(subscript.start), bound(subscript.stop),
                     subscript.step ? ":" : "", bound(subscript.step));
}

std::string format_remarks(std::string_view flag, const Hints& hints) {
  std::vector<std::string> remarks;
  if (!flag.empty()) remarks.emplace_back(flag);
  for (const auto& [key, value] : hints) remarks.push_back(fmt::format("{}={}", key, value));
  return remarks.empty() ? "" : fmt::format("  ({})", fmt::join(remarks, ", "));
}

std::string format_key(const Step& step, const std::vector<std::string>& args) {
  auto tensor = args.end() - std::ssize(index_tensors(step));
  std::vector<std::string> parts;
  parts.reserve(step.at.size());
  for (const Subscript& each : step.at)
    parts.push_back(each.type == Subscript::Type::tensor ? *tensor++ : format_subscript(each));
  return fmt::format("{}[{}]", args[0],
                     parts.empty() ? "()" : fmt::format("{}", fmt::join(parts, ", ")));
}

std::string format_expression(const Step& step, std::vector<std::string> args,
                              const std::string& into = "") {
  if (is_into(step))
    return format_expression(without_into(step), {args.begin() + 1, args.end()}, "into=" + args[0]);
  const Schema& op = schema_of(step.op);
  if (has_key(step)) args[0] = format_key(step, args);
  if (has_key(step) && !is_write(step)) return args[0];
  if (step.op == Op::assign) args[0] += "[...]";
  if (!op.symbol.empty() && into.empty())
    return fmt::format("{} {} {}", args[0], op.symbol, args[1]);
  for (const Attribute& attribute : op.attributes) {
    std::string text = attribute.print(step);
    if (attribute.role == Role::subscripts) return fmt::format("{}[{}]", args[0], text);
    if (!text.empty()) args.push_back(std::move(text));
  }
  if (!into.empty()) args.push_back(into);
  if (is_transform(step)) args.insert(args.begin(), step.function->name);
  return fmt::format("{}({})", is_call(step) ? step.function->name : op.name,
                     fmt::join(args, ", "));
}

std::string format_names(const Program& program, const std::vector<TensorId>& ids) {
  std::string text;
  for (const TensorId id : ids) text += (text.empty() ? "" : ", ") + program.name(id);
  return text;
}

void add_lines(const FunctionDef& function, std::vector<std::string>& lines) {
  const Program& body = function.body;
  lines.push_back(fmt::format("where {}({}) is{}:", function.name,
                              format_names(body, function.params),
                              function.kernel ? " a kernel for" : ""));
  for (const Step& step : body.steps) lines.push_back("  " + format_step(body, step));
  if (!function.returns.empty())
    lines.push_back("  return " + format_names(body, function.returns));
}

std::vector<std::string> lines_of(const Program& program) {
  std::vector<std::string> lines;
  lines.reserve(program.inputs.size() + program.steps.size());
  for (const Input& input : program.inputs) {
    lines.push_back(
        fmt::format("{} = {}{}", program.name(input.id), format_array(input.data),
                    format_remarks(input.requires_grad ? "requires_grad" : "", input.hints)));
  }
  for (const Step& step : program.steps) lines.push_back(format_step(program, step));
  for (const FunctionRef& function : functions_of(program)) add_lines(*function, lines);
  return lines;
}

std::string format_options(const Training& training) {
  const Optimizer& optimizer = training.optimizer;
  std::string text = fmt::format("window {}, {} with lr {}", training.window,
                                 name_of(optimizer.name), optimizer.lr);
  const auto mention = [&](std::string_view name, auto value, auto usual) {
    if (value != usual) text += fmt::format(", {} {}", name, value);
  };
  mention("lr_decay", optimizer.lr_decay, 1);
  mention("momentum", optimizer.momentum, 0);
  mention("weight_decay", optimizer.weight_decay, 0);
  mention("epochs", training.epochs, 1);
  mention("ranks", training.ranks, 1);
  mention("clip_norm", training.clip_norm.value_or(0), 0);
  mention("loss_scale", training.loss_scale.value_or(0), 0);
  mention("dropout", training.dropout, 0);
  mention("batch_norm", training.batch_norm, false);
  return text;
}

std::vector<std::string> lines_of(const Training& training) {
  std::vector<std::string> lines{
      fmt::format("{} model in {}, {} {}, weights {}", name_of(training.model),
                  name_of(training.dtype), name_of(training.reduction), name_of(training.loss),
                  training.weights),
      format_options(training)};
  for (std::size_t i = 0; i < training.micro_batches.size(); ++i) {
    std::vector<std::string> rows;
    for (const Row& row : training.micro_batches[i]) {
      rows.push_back(fmt::format("x={} y={}{}", row.x, row.y, row.counted ? "" : " (masked)"));
    }
    lines.push_back(fmt::format("micro-batch {}: {}", i + 1, fmt::join(rows, "; ")));
  }
  return lines;
}

/// The length of the printable UTF-8 character that starts the text, or 0.
std::size_t printable_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80)
    return (first >= 0x20 && first != 0x7f) || first == '\n' || first == '\t' ? 1 : 0;
  const std::size_t length = std::countl_one(first);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = first & (0x7fU >> length);
  for (const unsigned char next : text.substr(1, length - 1)) {
    if ((next & 0xc0U) != 0x80) return 0;
    code = code << 6U | (next & 0x3fU);
  }
  constexpr std::array<char32_t, 5> lowest{0, 0, 0xa0, 0x800, 0x10000};
  const bool reserved = (code >= 0xd800 && code < 0xe000) || code == 0xfffe || code == 0xffff;
  const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code >= lowest[length] && code <= 0x10ffff && !reserved && !reorders ? length : 0;
}

}  // namespace

std::string format_scalar(const Arg& scalar) {
  const std::string text = format_value(scalar.scalar_dtype(), scalar.scalar);
  return scalar.is_float && text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string format_array(DType dtype, const Shape& shape, Index size, bool all_alike,
                         const std::function<std::string(Index)>& text_at) {
  constexpr Index shown = 12;
  const std::string type = std::string(name_of(dtype)) + format_list(shape);
  if (all_alike && size > 4) return fmt::format("{} all {}", type, text_at(0));
  std::vector<std::string> texts(std::min(shown, size));
  for (Index i = 0; std::string& text : texts) text = text_at(i++);
  if (size > shown) texts.emplace_back("...");
  return fmt::format("{} {{{}}}", type, fmt::join(texts, ", "));
}

std::string format_array(const Array& array) {
  const auto like_first = [&](Real value) { return identical(value, array.values.front()); };
  return format_array(array.dtype, array.shape, std::ssize(array.values),
                      std::ranges::all_of(array.values, like_first), [&](Index i) {
                        const Real value = array.values[i];
                        return format_value(
                            holds(array.dtype, value) ? array.dtype : DType::float64, value);
                      });
}

std::string format_subscripts(const std::vector<Subscript>& at) {
  std::vector<std::string> parts;
  std::ranges::transform(at, std::back_inserter(parts), format_subscript);
  return at.empty() ? "()" : fmt::format("{}", fmt::join(parts, ", "));
}

std::string format_step(const Program& program, const Step& step) {
  std::vector<std::string> args;
  args.reserve(step.args.size());
  for (const Arg& arg : step.args) {
    args.push_back(arg.is_scalar() ? format_scalar(arg) : program.name(arg.tensor));
  }
  return fmt::format(
      "{}{}{}", step.out == no_tensor ? "" : format_names(program, step.outs()) + " = ",
      format_expression(step, args), format_remarks(step.lazy ? "lazy" : "", step.hints));
}

std::vector<std::string> listing(const Case& content) {
  return std::visit([](const auto& each) { return lines_of(each); }, content);
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    result += length > 0 ? std::string(text.substr(0, length))
                         : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

}  // namespace tensorcheck
