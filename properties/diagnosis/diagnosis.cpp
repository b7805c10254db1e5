#include "properties/diagnosis/diagnosis.hpp"

namespace tensorcheck {

Diagnosis diagnose(Examiner& /*unused*/, const Failure& /*unused*/) { return {}; }

}  // namespace tensorcheck
