#pragma once

#include "properties/generate/draft.hpp"

namespace tensorcheck {

/// Views, reads and writes of one storage or two, in an order that matters: views that overlap, a
/// view that is taken after a write, a source that is written later, several writes in a row.
void uses_around_writes(Draft& draft);

}  // namespace tensorcheck
