#include "adapter.hpp"
#include "properties/gtest.hpp"

TENSORCHECK_SUITES(tiny, make_adapter, .seed = 0, .divisor = 10);
