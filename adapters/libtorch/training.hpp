#pragma once

#include <tensorcheck/adapter.hpp>

namespace tensorcheck::libtorch {

inline constexpr TagSet native_options =
    training_options - TagSet{Tag::ranks, Tag::batch_norm, Tag::dropout};

/// The loop with torch::optim, clip_grad_norm_ and the library's losses. Gives the final weights,
/// then the gradient of each step.
std::vector<std::optional<Array>> train(const Training& training);

}  // namespace tensorcheck::libtorch
