// Compiled once for each element type, which the build names in TENSORCHECK_ELEMENT.

#include "adapters/xtensor/kernels.hpp"
#include "adapters/xtensor/storage.hpp"

template struct tensorcheck::xtensor::Typed<TENSORCHECK_ELEMENT>;
