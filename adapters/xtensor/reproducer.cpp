#include "adapters/xtensor/reproducer.hpp"
namespace tensorcheck::xtensor {
std::string reproducer(const Reproduction&) {
  throw Unsupported("this adapter writes no reproducers");
}
}  // namespace tensorcheck::xtensor
