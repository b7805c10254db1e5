#pragma once

#include <memory>

#include "adapters/adapter.hpp"

std::unique_ptr<tensorcheck::Adapter> make_adapter();
