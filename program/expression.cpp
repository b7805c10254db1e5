#include "program/expression.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <map>

#include <tensorcheck/error.hpp>
#include <tensorcheck/limits.hpp>
#include <tensorcheck/tag.hpp>

#include "program/schema.hpp"

namespace tensorcheck {
namespace {

using Node = ExpressionNode;

constexpr std::size_t longest_expression = 2000;

struct Infix {
  std::string_view symbol;
  Op op;
  int strength;
};

/// A symbol comes before those that it starts with.
constexpr auto infixes = std::to_array<Infix>({
    {"||", Op::logical_or, 1},
    {"&&", Op::logical_and, 2},
    {"==", Op::equal, 3},
    {"!=", Op::not_equal, 3},
    {"<=", Op::less_equal, 3},
    {">=", Op::greater_equal, 3},
    {"<", Op::less, 3},
    {">", Op::greater, 3},
    {"+", Op::add, 4},
    {"-", Op::subtract, 4},
    {"*", Op::multiply, 5},
    {"/", Op::divide, 5},
    {"%", Op::remainder, 5},
});

Node op_node(Op op, std::vector<Node> args) {
  const bool reads = fold_of(op) == nullptr || std::ranges::any_of(args, &Node::reads_values);
  return {.word = Word::op, .op = op, .args = std::move(args), .reads_values = reads};
}

std::size_t arguments_of(Word word) {
  if (word <= Word::leaves || (word >= Word::largest && word <= Word::in_order)) return 0;
  return word < Word::extent || word == Word::unpermuted ? 1 : 2;
}

/// A fact is of the step's own tensors, so that it needs no values.
void check_fact(const Node& fact) {
  for (std::size_t i = 0; i < fact.args.size(); ++i) {
    const bool of_tensor = fact.word >= (i == 0 ? Word::rank : Word::fits);
    if (of_tensor ? tensor_words.contains(fact.args[i].word) : !fact.args[i].reads_values) continue;
    throw InputError(fmt::format("argument {} of {} must be {}", i + 1, name_of(fact.word),
                                 of_tensor ? "a, b, c, d, e or result" : "a number"));
  }
}

void expect_arguments(std::string_view name, std::size_t wanted, std::size_t given) {
  if (given == wanted) return;
  throw InputError(
      fmt::format("{} takes {} argument{}, not {}", name, wanted, wanted == 1 ? "" : "s", given));
}

Node word_node(Word word, std::vector<Node> args) {
  if (word != Word::step) expect_arguments(name_of(word), arguments_of(word), args.size());
  Node node{.word = word, .args = std::move(args)};
  node.reads_values = tensor_words.contains(word) || word >= Word::largest;
  if (!node.reads_values) check_fact(node);
  return node;
}

template <NamedEnum E>
std::optional<E> enumerator_named(std::string_view name) {
  const auto found = std::ranges::find(names_of<E>, name);
  return found == names_of<E>.end() ? std::nullopt
                                    : std::optional(static_cast<E>(found - names_of<E>.begin()));
}

Node named_node(std::string_view name, std::vector<Node> args) {
  if (const auto word = enumerator_named<Word>(name)) return word_node(*word, std::move(args));
  if (const auto dtype = enumerator_named<DType>(name); dtype || name == "nan" || name == "inf") {
    expect_arguments(name, 0, args.size());
    if (dtype) return {.number = static_cast<Real>(*dtype)};
    return {.number = name == "nan" ? not_a_number : infinity};
  }
  std::vector<std::string_view> valid(names_of<Word>.begin() + 2, names_of<Word>.end());
  for (const Op op : OpSet::all().members()) {
    const Family family = family_of(op);
    if (family != Family::view && !computes(op)) continue;
    valid.push_back(name_of(op));
    if (name_of(op) != name) continue;
    expect_arguments(name, schema_of(op).arity() + (op == Op::astype ? 1 : 0), args.size());
    return op_node(op, std::move(args));
  }
  throw_unknown_name("name", name, valid);
}

/// As the entries spell it, so that it outlives the expression's text.
std::string_view attribute_key(std::string_view name) {
  std::vector<std::string_view> valid;
  for (const Op op : OpSet::all().members()) {
    for (const Attribute& each : schema_of(op).attributes) {
      if (each.key == name) return each.key;
      if (std::ranges::count(valid, each.key) == 0) valid.push_back(each.key);
    }
  }
  throw_unknown_name("attribute", name, valid);
}

class ExpressionParser {
 public:
  explicit ExpressionParser(std::string_view text) : rest_(text) {}

  Node whole() {
    Node node = binary(0);
    skip_spaces();
    if (!rest_.empty()) expected("an operator");
    return node;
  }

 private:
  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view symbol) {
    skip_spaces();
    const bool found = rest_.starts_with(symbol);
    if (found) rest_.remove_prefix(symbol.size());
    return found;
  }

  [[noreturn]] void expected(std::string_view what) const {
    throw InputError(fmt::format("expected {} {}", what,
                                 rest_.empty() ? "at the end" : fmt::format("at '{}'", rest_)));
  }

  /// Takes the operators that bind more strongly than `floor`.
  Node binary(int floor) {
    Node left = unary();
    for (;;) {
      const auto* infix = std::ranges::find_if(
          infixes, [&](const Infix& each) { return each.strength > floor && accept(each.symbol); });
      if (infix == infixes.end()) return left;
      left = op_node(infix->op, {std::move(left), binary(infix->strength)});
    }
  }

  Node unary() {
    if (++depth_ > limits::nesting)
      throw InputError(fmt::format("nesting is past the limit of {}", limits::nesting));
    Node node;
    if (accept("!")) {
      node = op_node(Op::equal, {unary(), Node()});
    } else if (accept("-")) {
      node = op_node(Op::negative, {unary()});
    } else if (accept("(")) {
      node = binary(0);
      if (!accept(")")) expected("')'");
    } else {
      node = !rest_.empty() && std::isdigit(static_cast<unsigned char>(rest_[0])) != 0 ? number()
                                                                                       : use();
    }
    --depth_;
    return node;
  }

  Node number() {
    Node node;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), node.number);
    if (error != std::errc{}) expected("a number");
    if (!holds(DType::int64, node.number)) node.number = round_to(DType::float64, node.number);
    rest_ = {end, rest_.end()};
    return node;
  }

  std::string name(std::string_view also = "") {
    skip_spaces();
    const auto* end = std::ranges::find_if_not(rest_, [&](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '_' ||
             also.find(static_cast<char>(letter)) != std::string_view::npos;
    });
    if (end == rest_.begin()) expected("a name or a number");
    std::string text(rest_.begin(), end);
    rest_ = {end, rest_.end()};
    return text;
  }

  Node argument_of(std::string_view word) {
    if (word == name_of(Word::has))
      return {.number = static_cast<Real>(parse_name<Tag>("tag", name("-")))};
    if (word == name_of(Word::follows) || word == name_of(Word::precedes))
      return {.number = static_cast<Real>(op_named(name()))};
    if (word == name_of(Word::attribute)) return {.key = attribute_key(name())};
    return binary(0);
  }

  Node use() {
    const std::string used = name();
    std::vector<Node> args;
    if (accept("(")) {
      do {
        args.push_back(argument_of(used));
      } while (accept(","));
      if (!accept(")")) expected("')'");
    }
    return named_node(used, std::move(args));
  }

  std::string_view rest_;
  int depth_ = 0;
};

}  // namespace

Fold fold_of(Op op) {
  static const std::map<Op, Fold> folds{
      {Op::add, [](Real x, Real y) { return x + y; }},
      {Op::subtract, [](Real x, Real y) { return x - y; }},
      {Op::multiply, [](Real x, Real y) { return x * y; }},
      {Op::divide, [](Real x, Real y) { return x / y; }},
      {Op::remainder, [](Real x, Real y) { return x - (y * std::floor(x / y)); }},
      {Op::pow, [](Real x, Real y) { return std::pow(x, y); }},
      {Op::maximum, [](Real x, Real y) { return std::max(x, y); }},
      {Op::minimum, [](Real x, Real y) { return std::min(x, y); }},
      {Op::negative, [](Real x, Real) { return -x; }},
      {Op::abs, [](Real x, Real) { return std::abs(x); }},
      {Op::equal, [](Real x, Real y) { return static_cast<Real>(x == y); }},
      {Op::not_equal, [](Real x, Real y) { return static_cast<Real>(x != y); }},
      {Op::less, [](Real x, Real y) { return static_cast<Real>(x < y); }},
      {Op::less_equal, [](Real x, Real y) { return static_cast<Real>(x <= y); }},
      {Op::greater, [](Real x, Real y) { return static_cast<Real>(x > y); }},
      {Op::greater_equal, [](Real x, Real y) { return static_cast<Real>(x >= y); }},
      {Op::logical_and, [](Real x, Real y) { return static_cast<Real>(x != 0 && y != 0); }},
      {Op::logical_or, [](Real x, Real y) { return static_cast<Real>(x != 0 || y != 0); }}};
  const auto found = folds.find(op);
  return found == folds.end() ? nullptr : found->second;
}

Expression::Expression(std::string text) : text_(std::move(text)) {
  if (text_.size() > longest_expression)
    throw InputError(
        fmt::format("an expression is past the limit of {} bytes", longest_expression));
  try {
    root_ = std::make_shared<const ExpressionNode>(ExpressionParser(text_).whole());
  } catch (const InputError& error) {
    throw InputError(fmt::format("in \"{}\": {}", text_, error.what()));
  }
}

}  // namespace tensorcheck
