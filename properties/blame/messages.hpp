// What a library's error message says of its cause, apart from the case in hand.
#pragma once

#include <string>

#include <tensorcheck/declaration.hpp>

namespace tensorcheck {

/// The words that all failures of one cause share: no sizes, dtypes, names of one letter, or the
/// op's own name. For a crash it is how the process ended. Empty for any other kind than these two.
std::string gist_of_message(std::string_view message, Mismatch kind, std::string_view op);

/// The longest piece of the message that other cases of its cause are likely to have too. It is
/// empty for the same kinds.
std::string lasting_message(std::string_view message, Mismatch kind);

}  // namespace tensorcheck
