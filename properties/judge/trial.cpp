#include "properties/judge/trial.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include <tensorcheck/accumulation.hpp>

#include "properties/judge/tags.hpp"

namespace tensorcheck {
namespace {

void check_tensor(const Tensor& tensor, DTypeSet dtypes, const Capabilities& can) {
  if (!dtypes.contains(tensor.dtype))
    throw Unsupported(fmt::format("it has no {}", name_of(tensor.dtype)));
  if (tensor.rank() < can.min_rank || tensor.rank() > can.max_rank) {
    throw Unsupported(fmt::format("it has no tensors of rank {}", tensor.rank()));
  }
  if (!can.empty_tensors && tensor.size() == 0) throw Unsupported("it has no empty tensors");
}

bool is_plain_container(const Program& program, const Arg& arg, const Expectation& expected) {
  if (arg.is_scalar()) return true;
  const Input* input = program.input(arg.tensor);
  return !expected.tensors[arg.tensor].is_view &&
         (input == nullptr || !input->hints.contains("layout"));
}

void check_step(const Program& program, const Step& step, const Expectation& expected,
                const Capabilities& can) {
  const std::string_view op = name_of(step.op);
  if (!can.has(step.op)) throw Unsupported(fmt::format("it has no {}", op));
  for (const Arg& arg : values_of(step)) {
    if (arg.is_scalar()) {
      if (!can.host_scalars) throw Unsupported("it takes no host scalars");
    } else if (const DType dtype = expected.tensors[arg.tensor].dtype;
               !can.dtypes(step.op).contains(dtype)) {
      throw Unsupported(fmt::format("it has no {} for {}", op, name_of(dtype)));
    }
  }
  if (!mixes_dtypes(step, expected)) return;
  if (!can.mixed_dtypes.contains(step.op))
    throw Unsupported(fmt::format("it has no {} for mixed dtypes", op));
  const auto plain = [&](const Arg& arg) { return is_plain_container(program, arg, expected); };
  if (!can.mixed_dtypes_on_views && !std::ranges::all_of(step.args, plain)) {
    throw Unsupported("it mixes no dtypes on views");
  }
}

Trial checked(Program program, Expectation expected, const Capabilities& can) {
  if (expected.refusal && expected.refusal->step + 1 < program.steps.size()) {
    const Step* refused = &program.steps[expected.refusal->step];
    Program shorter = program.prefix(expected.refusal->step + 1);
    for (const Step& step : std::span<const Step>(program.steps.data(), refused)) {
      if (step.out != no_tensor && shorter.producer(step.out) == nullptr)
        expected.tensors[step.out] = {};
    }
    program = std::move(shorter);
    expected.refusal->step = program.steps.size() - 1;
  }
  for (const Step& step : program.steps) check_step(program, step, expected, can);
  const DTypeSet dtypes = can.dtypes();
  for (const Tensor& tensor : expected.tensors) {
    if (tensor.storage) check_tensor(tensor, dtypes, can);
  }
  return {std::move(program), std::move(expected)};
}

bool needs_composing(const Program& program, const Declaration& backend) {
  const auto has_leaf = [&] { return std::ranges::any_of(program.inputs, &Input::requires_grad); };
  return !backend.capabilities.has_autograd() && (program.uses(every::autograd) || has_leaf());
}

Trial program_trial(Program program, const Declaration& backend) {
  if (needs_composing(program, backend)) program = compose(program, backend.conventions);
  Expectation expected = evaluate(program, backend.conventions);
  return checked(std::move(program), std::move(expected), backend.capabilities);
}

Trial whole_trial(Training training, const Declaration& backend) {
  const TrainingCapabilities& can = backend.capabilities.training;
  if (!can.dtypes.contains(training.dtype))
    throw Unsupported(fmt::format("it does not train in {}", name_of(training.dtype)));
  if (const TagSet lacking = (tags_of(training) & training_options) - can.options;
      !lacking.empty()) {
    throw Unsupported(
        fmt::format("it does not train with {}", fmt::join(lacking.member_names(), ", ")));
  }
  Expectation expected = evaluate(training, backend.conventions, can.precision);
  return {std::move(training), std::move(expected)};
}

Trial lowered_trial(const Training& training, const Declaration& backend) {
  const Capabilities& can = backend.capabilities;
  if (!can.dtypes(Op::multiply).contains(training.dtype)) {
    throw Unsupported(fmt::format("it has no multiply for {}", name_of(training.dtype)));
  }
  const LoopStyle style{.matmul = can.dtypes(Op::matmul).contains(training.dtype),
                        .in_place = can.has(Op::subtract_assign)};
  Trial trial = program_trial(lower(training, backend.conventions, style).program, backend);
  trial.origin = tags_of(training);
  return trial;
}

}  // namespace

bool mixes_dtypes(const Step& step, const Expectation& expected) {
  std::optional<DType> dtype;
  Kind scalars = Kind::boolean;
  for (const Arg& arg : values_of(step)) {
    if (arg.is_scalar()) {
      scalars = std::max(scalars, kind_of(arg.scalar_dtype()));
    } else if (const DType own = expected.tensors[arg.tensor].dtype;
               std::exchange(dtype, own).value_or(own) != own) {
      return true;
    }
  }
  return dtype && scalars > kind_of(*dtype);
}

Trial trial_for(Program program, Expectation expected, const Declaration& backend) {
  if (!needs_composing(program, backend))
    return checked(std::move(program), std::move(expected), backend.capabilities);
  const TagSet origin = expected.refusal ? TagSet() : gradient_tags(program, expected);
  Trial trial = program_trial(std::move(program), backend);
  trial.origin = origin;
  return trial;
}

Trial trial_as_is(Case content, const Declaration& backend) {
  if (auto* training = std::get_if<Training>(&content))
    return whole_trial(std::move(*training), backend);
  auto& program = std::get<Program>(content);
  Expectation expected = evaluate(program, backend.conventions);
  return checked(std::move(program), std::move(expected), backend.capabilities);
}

std::vector<Trial> trials_for(Case content, const Declaration& backend) {
  std::vector<Trial> trials;
  if (auto* program = std::get_if<Program>(&content)) {
    trials.push_back(program_trial(std::move(*program), backend));
    return trials;
  }
  const Training& training = std::get<Training>(content);
  std::string lack = "it has no ops and no training loop";
  const auto attempt = [&](bool declared, auto make) {
    try {
      if (declared) trials.push_back(make(training, backend));
    } catch (const Unsupported& cause) {
      lack = cause.what();
    }
  };
  attempt(!backend.capabilities.ops().empty(), lowered_trial);
  attempt(!backend.capabilities.training.dtypes.empty(), whole_trial);
  if (trials.empty()) throw Unsupported(lack);
  return trials;
}

}  // namespace tensorcheck
