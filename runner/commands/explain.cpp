// Worked examples: how shapes broadcast, and what a training case computes.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <sstream>

#include <tensorcheck/accumulation.hpp>
#include <tensorcheck/core/broadcast.hpp>
#include <tensorcheck/error.hpp>
#include <tensorcheck/listing.hpp>

#include "properties/judge/expected_text.hpp"
#include "runner/commands/case_input.hpp"
#include "runner/commands/commands.hpp"
#include "runner/exact_training.hpp"

namespace tensorcheck {
namespace {

/// From `3,1`, `3x1`, `[3, 1]` or `()`.
Shape parse_shape(const std::string& text) {
  std::string spaced = text;
  std::ranges::replace_if(
      spaced,
      [](char letter) { return std::string_view("[](),x").find(letter) != std::string_view::npos; },
      ' ');
  Shape shape;
  std::istringstream words(spaced);
  for (std::string word; words >> word;) {
    const auto [end, error] =
        std::from_chars(word.data(), word.data() + word.size(), shape.emplace_back());
    if (error != std::errc{} || *end != '\0')
      throw InputError(fmt::format("'{}' is not a shape such as 3,1", text));
  }
  check_shape(shape);
  return shape;
}

void print_aligned(std::string_view label, const Shape& shape, Index rank, std::size_t width) {
  std::string line = fmt::format("{:8}", label);
  for (Index axis = 0; axis < rank; ++axis) {
    line += fmt::format(
        "{:>{}}",
        axis < rank - std::ssize(shape) ? "." : std::to_string(aligned_extent(shape, axis, rank)),
        width);
  }
  fmt::print("{}\n", line);
}

void explain_clash(const std::vector<Shape>& shapes, Index rank, std::size_t width) {
  for (Index axis = rank; axis-- > 0;) {
    Shape extents;
    for (const Shape& shape : shapes) {
      const Index extent = aligned_extent(shape, axis, rank);
      if (extent != 1 && std::ranges::count(extents, extent) == 0) extents.push_back(extent);
    }
    if (extents.size() < 2) continue;
    fmt::print("{:>{}}\n\nThey do not broadcast: on axis {}, {} meets {}.\nRule {}: {}.\n", "^",
               8 + (width * (axis + 1)), axis - rank, extents[0], extents[1], rule::clash.number,
               rule::clash.text);
    return;
  }
}

void explain_shapes(const std::vector<Shape>& shapes) {
  Index rank = 0;
  std::size_t width = 4;
  std::optional<Shape> result = Shape();
  for (const Shape& shape : shapes) {
    rank = std::max(rank, std::ssize(shape));
    for (const Index extent : shape) width = std::max(width, std::to_string(extent).size() + 2);
    if (result) result = try_broadcast(*result, shape);
  }
  const auto name = [](std::size_t i) { return std::string(1, static_cast<char>('a' + (i % 26))); };
  fmt::print("Shapes align from the right, and a missing axis (.) counts as 1.\n\n");
  for (std::size_t i = 0; i < shapes.size(); ++i) print_aligned(name(i), shapes[i], rank, width);
  if (!result) {
    explain_clash(shapes, rank, width);
    return;
  }
  print_aligned("result", *result, rank, width);
  fmt::print("\nThe result has shape {}.\n", format_list(*result));
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const Axes axes = broadcast_axes(shapes[i], *result);
    const std::string sums =
        axes.empty() ? "is not summed: it has"
                     : fmt::format("is summed over {} {} of the result, back to",
                                   axes.size() == 1 ? "axis" : "axes", fmt::join(axes, ", "));
    fmt::print("The gradient of {} {} shape {}.\n", name(i), sums, format_list(shapes[i]));
  }
}

std::string text_of(const exact::Vector& vector) {
  std::vector<std::string> parts;
  for (const mpq_class& each : vector) parts.push_back(each.get_str());
  return parts.size() == 1 ? parts[0] : fmt::format("[{}]", fmt::join(parts, ", "));
}

std::string with_decimals(const exact::Vector& vector) {
  std::vector<std::string> parts;
  for (const mpq_class& each : vector) parts.push_back(fmt::format("{:.6g}", each.get_d()));
  return fmt::format("{}  ({})", text_of(vector), fmt::join(parts, ", "));
}

void explain_step(const exact::StepTrace& step) {
  for (std::size_t i = 0; i < step.micro_batches.size(); ++i) {
    const exact::MicroBatchTrace& batch = step.micro_batches[i];
    std::vector<std::string> rows;
    std::ranges::transform(batch.row_gradients, std::back_inserter(rows), text_of);
    fmt::print(
        "  micro-batch {}\n    row gradients  {}\n    mean           {}\n    weight         {}\n",
        i + 1, rows.empty() ? "none" : listed(rows), text_of(batch.mean), batch.weight.get_str());
  }
  fmt::print(
      "  w before         {}\n  gradient         {}\n  w after          {}\n  loss             "
      "from {} to {}\n",
      text_of(step.before), text_of(step.gradient), text_of(step.after), step.loss_before.get_str(),
      step.loss_after.get_str());
}

void explain_training(const Training& training) {
  using exact::Method;
  const Expectation expected = evaluate(training, Engine::default_conventions());
  if (const auto obstacle = exact::obstacle(training)) {
    fmt::print(
        "\nThis case is not computed in exact rationals, since {}. To the dtype's precision:\n",
        *obstacle);
    for (TensorId id = 1; id < std::ssize(expected.tensors); ++id)
      fmt::print("  gradient of step {}  {}\n", id, format_expected(expected.tensors[id]));
    fmt::print("  final weights       {}\n", format_expected(expected.tensors[0]));
    return;
  }
  for (Index number = 1;
       const exact::StepTrace& step : exact::train(training, Method::accumulated)) {
    fmt::print("\nstep {}\n", number++);
    explain_step(step);
  }
  const auto final_weights = [&](Method method) {
    return with_decimals(exact::train(training, method).back().after);
  };
  fmt::print(
      "\nfinal w\n  accumulated               {}\n  the joined batch          {}\n  the mean of "
      "means         {}\n  a step per micro-batch    {}\n",
      final_weights(Method::accumulated), final_weights(Method::joined),
      final_weights(Method::mean_of_means), final_weights(Method::step_per_micro_batch));
}

void explain_program(const Program& program) {
  const Expectation expected = evaluate(program, Engine::default_conventions());
  fmt::print("\nAfter the last step:\n");
  for (TensorId id = 0; id < std::ssize(expected.tensors); ++id) {
    const Tensor& tensor = expected.tensors[id];
    if (!tensor.storage) continue;
    fmt::print("  {} = {}\n", one_line(program.name(id)), format_expected(tensor));
  }
  if (const auto& refusal = expected.refusal) {
    fmt::print("steps[{}] must be refused, since {}.\nRule {}: {}.\n", refusal->step,
               refusal->cause, refusal->rule.number, refusal->rule.text);
  }
}

}  // namespace

int explain_command(const std::vector<std::string>& subjects) {
  if (subjects.size() > 1) {
    std::vector<Shape> shapes;
    std::ranges::transform(subjects, std::back_inserter(shapes), parse_shape);
    explain_shapes(shapes);
    return conforms;
  }
  const Case content = read_checked_case(subjects.front()).content;
  for (const std::string& line : listing(content)) fmt::print("{}\n", one_line(line));
  try {
    if (const auto* program = std::get_if<Program>(&content)) {
      explain_program(*program);
    } else {
      explain_training(std::get<Training>(content));
    }
  } catch (const Unspecified& cause) {
    fmt::print("\nThis case is unspecified: {}.\n", cause.what());
  }
  return conforms;
}

}  // namespace tensorcheck
