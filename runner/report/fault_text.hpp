// One fault as it is printed.
#pragma once

#include "runner/report/report.hpp"

namespace tensorcheck {

/// `FAULT`, the backend, the op, and what is wrong.
std::string fault_line(const FaultReport& fault, const Style& style = {});

/// The listing of the case, and its expected values beside the observed ones.
std::string case_text(const FaultReport& fault, const Style& style = {});

/// Both, and then the broken rule, the backend's message, and how to replay the case. In full, also
/// its tags and how it was found.
std::string fault_text(const FaultReport& fault, const Style& style = {},
                       Detail detail = Detail::full);

/// A compiler's first wrong stage, and those that are right. Empty for any other backend.
std::string stage_note(const FaultReport& fault);

// The sentences for a fault that has `unsaved`, `unfinished` or `runs`.
std::string unsaved_note(const FaultReport& fault);
std::string unfinished_note(const FaultReport& fault);
std::string frequency_note(const FaultReport& fault);

/// Indented lines with the label beside the first. Empty if the content is.
std::string labelled(std::string_view label, const std::string& content, const Style& style);

}  // namespace tensorcheck
