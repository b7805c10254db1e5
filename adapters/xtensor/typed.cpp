// Compiled once for each element type, which the build names in TENSORCHECK_ELEMENT.

#include "adapters/xtensor/elementwise.hpp"
#include "adapters/xtensor/reducers.hpp"
#include "adapters/xtensor/storage.hpp"
#include "adapters/xtensor/views.hpp"

template struct tensorcheck::xtensor::Typed<TENSORCHECK_ELEMENT>;
