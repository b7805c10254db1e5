#include "adapters/libtorch/reproducer.hpp"
namespace tensorcheck::libtorch {
std::string reproducer(const Reproduction&) {
  throw Unsupported("this adapter writes no reproducers");
}
}  // namespace tensorcheck::libtorch
