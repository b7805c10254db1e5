// The reference engine as a library: broadcast, backward, accumulate.

#include <iostream>

#include <tensorcheck/engine.hpp>
#include <tensorcheck/listing.hpp>

using namespace tensorcheck;

int main() {
  const auto show = [](const char* label, const Value& value) {
    std::cout << label << format_array(value.tensor().to_array()) << '\n';
  };
  Engine engine;
  const Value w = engine.leaf({DType::float32, {2}, {1, 2}});
  const Value first = engine.input({DType::float32, {2, 1}, {1, 2}});
  const Value second = engine.input({DType::float32, {1, 1}, {4}});

  show("broadcast:   ", first * w);

  // Each micro-batch is divided by the rows of the whole window, and backward adds up.
  for (const Value& batch : {first, second}) {
    backward(sum(batch * w) / 3);
    show("accumulated: ", grad(w));
  }

  // Every element knows how far from it a right float32 library may be.
  const Ball element = *grad(w).tensor().begin();
  std::cout << "right:       " << element.mid << " +- " << element.radius << '\n';
}
