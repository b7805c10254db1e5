// An adapter with the mistake that its argument names, for `tensorcheck doctor` to find.

#include <cstdlib>

#include <tensorcheck/library.hpp>
#include <tensorcheck/serve.hpp>

#include "adapters/template/cpp/stand_in.hpp"

int main(int argc, char** argv) {
  using namespace tensorcheck;
  using stand_in::Tensor;
  const std::string flaw = argc > 1 ? argv[1] : "";

  const auto to_tensor = [&](const Input& input) {
    Tensor tensor{input.data.shape, input.data.values_as<double>()};
    if (flaw == "narrow") std::ranges::copy(input.data.values_as<float>(), tensor.values.begin());
    if (flaw == "order") std::ranges::reverse(tensor.values);
    if (flaw == "rank" && tensor.shape.size() > 4) throw std::length_error("too many axes");
    if (flaw == "empty" && tensor.values.empty()) std::abort();
    return tensor;
  };
  const auto to_array = [](const Tensor& tensor) {
    return Array::from(DType::float64, tensor.shape, tensor.values);
  };
  Library<Tensor> library("flawed", "1", {DType::float64}, to_tensor, to_array);
  library.on(Op::add, [&](const Operands<Tensor>& x) {
    if (flaw == "asserts" && x[0].shape == Shape{2} && x[1].shape == Shape{3}) std::abort();
    return x[0] + x[1];
  });
  if (flaw == "no-result") library.on(Op::multiply, [](const Operands<Tensor>&) {});
  if (flaw == "no-source") library.conventions().overlap = Overlap::unspecified;
  return serve(library, argc, argv);
}
