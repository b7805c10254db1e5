#include <tensorcheck/gtest.hpp>

#include "adapter.hpp"

TENSORCHECK_SUITES(mylib, make_adapter, .seed = 0, .divisor = 10);
