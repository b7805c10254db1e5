// Conditions and formulas about one step, as text. docs/reference/expressions.md describes them.
#pragma once

#include <memory>
#include <string>

namespace tensorcheck {

struct ExpressionNode;

class Expression {
 public:
  Expression() = default;
  /// Both throw an InputError that quotes the text, and names what is wrong with it.
  Expression(std::string text);
  Expression(const char* text) : Expression(std::string(text)) {}

  /// Whether there is one.
  explicit operator bool() const { return root_ != nullptr; }
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const ExpressionNode& root() const { return *root_; }

 private:
  std::string text_;
  std::shared_ptr<const ExpressionNode> root_;
};

}  // namespace tensorcheck
