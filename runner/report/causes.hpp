// The faults that fail a run, as a person should read them: by cause, the most harmful first.
#pragma once

#include <tensorcheck/declaration.hpp>

#include "runner/report/report.hpp"

namespace tensorcheck {

enum class Harm : std::uint8_t { silent, crash, refusal };
constexpr auto names(Harm /*unused*/) {
  return name_list("Silent wrong results", "Crashes, hangs and unreadable results",
                   "Errors on valid arguments");
}

Harm harm_of(Mismatch kind);

struct Cause {
  Harm harm = Harm::silent;
  std::vector<const FaultReport*> faults;  ///< The first is the one to show in full.

  /// The subjects of the others, each once.
  [[nodiscard]] std::vector<std::string> also_in() const;
  /// The same to print. One declaration may settle faults that share nothing else, so each of
  /// those has a line that says what it does.
  [[nodiscard]] std::string others() const;
  /// How to declare it as intended, in a sentence and the lines to paste. Empty if nothing would.
  [[nodiscard]] std::string if_intended() const;
};

std::vector<Cause> causes_of(const Report& report);

}  // namespace tensorcheck
