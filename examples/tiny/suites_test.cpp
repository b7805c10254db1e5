#include <tensorcheck/gtest.hpp>

#include "adapter.hpp"

TENSORCHECK_SUITES(tiny, make_adapter, .seed = 0, .divisor = 10);
