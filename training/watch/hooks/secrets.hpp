// Reports are uploaded and pasted, and a training command often carries a token.
#pragma once

#include <string>
#include <vector>

namespace tensorcheck::training::watch {

/// With `***` for each value whose name or shape is that of a secret. A word may be a shell's
/// whole command. A very long one is cut.
std::vector<std::string> without_secrets(const std::vector<std::string>& words);

}  // namespace tensorcheck::training::watch
