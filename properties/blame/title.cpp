#include "properties/blame/title.hpp"

#include <fmt/format.h>

#include <tensorcheck/listing.hpp>

#include "properties/judge/plainest_error.hpp"

namespace tensorcheck {
namespace {

/// Below this relative error, two values look alike, and so their distance says more.
constexpr Real looks_alike = 0.02L;
constexpr std::size_t longest_message = 80;

/// Such as " for float32[2, 3] and float32[] {nan} and 2".
std::string operands_of(const Failure& failure) {
  if (!failure.step || failure.inside) return "";
  std::string text;
  for (const Arg& arg : program_of(failure).steps[*failure.step].args) {
    const Tensor* x = arg.is_scalar() ? nullptr : &failure.trial.expected.tensors[arg.tensor];
    text += text.empty() ? " for " : " and ";
    text += x == nullptr ? format_scalar(arg)
                         : fmt::format("{}{}", name_of(x->dtype), format_list(x->shape));
    if (x != nullptr && x->rank() == 0)
      text += fmt::format(" {{{}}}", format_value(x->dtype, x->to_array().values[0]));
  }
  return text;
}

std::string wrong_value(const Failure& failure) {
  const ElementError error = plainest_error(failure.trial, failure.observed, failure.difference);
  const DType dtype = failure.expected().dtype;
  const Real right = error.expected.mid;
  const Real distance = std::abs(error.observed - right);
  if (is_float(dtype) && distance > 0 && distance < looks_alike * std::abs(right) &&
      error.ulps(dtype) < 1e6)
    return fmt::format("is {:.{}f} ulps off", error.ulps(dtype), error.ulps(dtype) < 10 ? 1 : 0);
  return fmt::format(
      "gives {} in place of {}",
      format_value(holds(dtype, error.observed) ? dtype : DType::float64, error.observed),
      format_value(dtype, is_float(dtype) ? round_to(dtype, right) : right));
}

}  // namespace

std::string what_it_does(const Failure& failure) {
  const Difference& difference = failure.difference;
  switch (difference.kind) {
    case Mismatch::missing_refusal: return "accepts invalid arguments";
    case Mismatch::refusal: return "raises an error";
    case Mismatch::crash: return "crashes";
    case Mismatch::timeout: return "hangs";
    case Mismatch::unreadable: return "gives a result that cannot be read";
    default: break;
  }
  if (difference.tensor == no_tensor) return "gives a wrong result";
  if (failure.signature.kind == Mismatch::aliasing) return "leaves wrong values in another tensor";
  const Array& observed = *failure.observed.tensors[difference.tensor];
  if (difference.kind == Mismatch::dtype)
    return fmt::format("gives {} in place of {}", name_of(observed.dtype),
                       name_of(failure.expected().dtype));
  if (difference.kind == Mismatch::shape)
    return fmt::format("gives the shape {} in place of {}", format_list(observed.shape),
                       format_list(failure.expected().shape));
  return wrong_value(failure);
}

std::string title_of(const Failure& failure) {
  const Failure::Signature& signature = failure.signature;
  const bool is_plain_gradient = signature.kind == Mismatch::gradient &&
                                 signature.transforms.empty() && signature.op != "backward";
  const std::string& message = failure.observed.message;
  const std::string said =
      failure.difference.kind == Mismatch::refusal
          ? ": " + message.substr(0, std::min(message.find('\n'), longest_message))
          : "";
  return fmt::format("{}{} {}{}{}", is_plain_gradient ? "the gradient of " : "", subject(signature),
                     what_it_does(failure), operands_of(failure), said);
}

}  // namespace tensorcheck
