// One fault on the page.
#pragma once

#include "output/markup.hpp"
#include "runner/report/report.hpp"

namespace tensorcheck {

/// The backend, the op, and what is wrong.
Markup fault_heading(const FaultReport& fault);

/// Its case, the expected values beside the observed ones, and how to replay it.
Markup fault_body(const FaultReport& fault);

}  // namespace tensorcheck
