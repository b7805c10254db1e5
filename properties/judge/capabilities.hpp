// Whether a backend has declared all that a program needs.
#pragma once

#include "properties/judge/facts.hpp"
#include "properties/judge/trial.hpp"

namespace tensorcheck {

class OutsideDomain : public Unsupported {
 public:
  OutsideDomain(const std::string& cause, std::size_t restriction)
      : Unsupported(cause), restriction(restriction) {}
  std::size_t restriction;  ///< Its place in `Capabilities::domain`.
};

/// For a step of the program. Throws OutsideDomain.
void check_domain(const Facts& step, const Capabilities& can);

/// Throws Unsupported, with what it lacks. The steps inside functions are not looked at.
void check_capabilities(const Program& program, const Expectation& expected,
                        const Capabilities& can);

/// The same for the steps inside transforms, which it takes again to see their operands.
void check_inside_transforms(const Program& program, const Declaration& backend);

/// Whether the step's values are of different dtypes, or a scalar is of a higher kind.
bool mixes_dtypes(const Step& step, const Tensors& tensors);

}  // namespace tensorcheck
