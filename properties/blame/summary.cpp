// The line that says what is wrong, for a reader who has the case below it.

#include <fmt/format.h>

#include <tensorcheck/listing.hpp>

#include "program/schema.hpp"
#include "properties/blame/failure.hpp"

namespace tensorcheck {
namespace {

/// What the wrong tensor is to the reader, such as "the gradient of w".
std::string role_of(const Failure& failure) {
  const TensorId wrong = failure.difference.tensor;
  const auto* program = std::get_if<Program>(&failure.trial.content);
  if (program == nullptr)
    return wrong == 0 ? "the final weight vector" : fmt::format("the gradient of step {}", wrong);
  const std::string name = program->name(wrong);
  const auto source = std::ranges::find_if(
      program->steps, [&](const Step& step) { return std::ranges::count(step.outs(), wrong) > 0; });
  const Step* blamed = failure.step ? &program->steps[*failure.step] : nullptr;
  if (source != program->steps.end() && reads_gradient(*source))
    return "the gradient of " + program->name(source->args[0].tensor);
  if (blamed != nullptr && is_write(*blamed) && target_of(*blamed) == wrong)
    return "the destination " + name;
  if (source == program->steps.end() || failure.signature.kind == Mismatch::aliasing)
    return "the tensor " + name;
  return (failure.signature.kind == Mismatch::gradient ? "the derivative " : "the result ") + name;
}

std::string summary_of_tensor(const Failure& failure) {
  const Difference& difference = failure.difference;
  const std::string role = role_of(failure);
  if (difference.inaccuracy) return fmt::format("{} {}", role, difference.inaccuracy->summary());
  const Tensor& expected = failure.expected();
  const Array observed = failure.observed.tensors[difference.tensor].value_or(Array());
  if (difference.kind == Mismatch::shape) {
    return fmt::format("{} has shape {}, not {}", role, format_list(observed.shape),
                       format_list(expected.shape));
  }
  if (difference.kind == Mismatch::dtype)
    return fmt::format("{} is {}, not {}", role, name_of(observed.dtype), name_of(expected.dtype));
  if (const auto value = foreign_value(failure)) {
    return fmt::format("{} holds {}, which is not a value of {}", role,
                       format_value(DType::float64, *value), name_of(observed.dtype));
  }
  if (failure.signature.kind == Mismatch::aliasing) return "it leaves wrong values in " + role;
  if (expected.size() == 1) return role + " is wrong";
  return fmt::format("{} is wrong in {} of {} elements", role, difference.elements.size(),
                     expected.size());
}

/// A case is cut off after the step that fails, so one that goes on to `backward` fails there.
bool fails_in_backward(const Failure& failure) {
  if (!failure.step || failure.inside) return false;
  const std::vector<Step>& steps = program_of(failure).steps;
  return *failure.step + 1 < steps.size() && is_autograd(steps.back());
}

}  // namespace

std::string summary(const Failure& failure) {
  const std::optional<ExpectedRefusal>& refusal = failure.trial.expected.refusal;
  const std::string_view it = fails_in_backward(failure) ? "its backward" : "it";
  switch (failure.difference.kind) {
    case Mismatch::missing_refusal:
      return fmt::format("it raises no error, though {}", refusal ? refusal->cause : "");
    case Mismatch::refusal: return fmt::format("{} raises an error on valid arguments", it);
    case Mismatch::timeout: return fmt::format("{} hangs", it);
    case Mismatch::unreadable: return "its result cannot be read";
    case Mismatch::crash:
      return refusal && !refusal->is_optional()
                 ? fmt::format("it crashes in place of raising an error, when {}", refusal->cause)
                 : fmt::format("{} crashes", it);
    default:
      return failure.difference.tensor == no_tensor ? "a result was wrong"
                                                    : summary_of_tensor(failure);
  }
}

}  // namespace tensorcheck
