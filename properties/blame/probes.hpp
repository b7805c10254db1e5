// Programs made from a failing one, to tell which of its steps is to blame.
#pragma once

#include "properties/judge/trial.hpp"

namespace tensorcheck {

/// The step alone, on operands and attributes that are valid for every op.
Program valid_twin(const Step& refused, const Expectation& expected);

/// The forward steps up to `position`, a single backward call from `output`, and every gradient.
Program gradient_probe(const Program& program, std::size_t position, Array upstream_gradient,
                       TensorId output);

/// The step alone, with the values of its operands as new inputs, and one backward call from
/// `output`, which is among its results.
Program lone_derivative(const Step& step, TensorId output, const Expectation& expected);

/// An upstream gradient of small positive integers.
Array plain_upstream(const Tensor& output);

/// The gradient that the program's backward call sends into a step's result, if it is finite.
std::optional<Array> gradient_into(TensorId id, const Trial& trial, const Conventions& conventions);

/// The view steps alone, on elements that all differ. A view of the wrong elements can go unseen
/// where their values happen to be equal, until a write tells them apart.
Program view_probe(const Program& program, const Expectation& expected, const Capabilities& can);

}  // namespace tensorcheck
