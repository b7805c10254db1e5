#pragma once

#include <memory>

#include <tensorcheck/adapter.hpp>

std::unique_ptr<tensorcheck::Adapter> make_adapter();
