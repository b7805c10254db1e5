#include "adapter.hpp"
#include "properties/gtest.hpp"

TENSORCHECK_SUITES(mylib, make_adapter, .seed = 0, .divisor = 10);
