#pragma once

#include <stdexcept>

namespace tensorcheck {

/// Bad usage, input or set-up. The message names the cause and is fit to show to a user.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An adapter throws this for a step that its library does not have.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tensorcheck
