// Single xtensor calls as source, given the source of their operands.
#pragma once

#include <tensorcheck/program.hpp>

namespace tensorcheck::xtensor::spelling {

std::string element_type(DType dtype);

/// A literal of exactly the dtype's element type.
std::string scalar(DType dtype, Real value);

/// The statements that define the input.
std::vector<std::string> input(const std::string& name, const Input& input);

/// An elementwise step on values of `dtype`.
std::string elementwise(const Step& step, DType dtype, const std::vector<std::string>& operands);

std::string reducer(const Step& step, DType dtype, const std::string& operand, Index rank,
                    bool immediate);

/// `name` is the variable behind `operand`, to ask for its extents.
std::string view(const Step& step, const std::string& operand, const std::string& name, Index rank);

}  // namespace tensorcheck::xtensor::spelling
