// Checks that the reference still expects what exported test vectors say: the same refusals, exact
// values and undecided elements, and radii within 1%. compare-vectors FILE.jsonl [BACKEND]

#include <fmt/format.h>

#include <fstream>

#include <tensorcheck/accumulation.hpp>

#include "program/json/forms.hpp"
#include "properties/judge/judge.hpp"
#include "runner/backends.hpp"

namespace tensorcheck {
namespace {

/// An export widens a radius by the distance to a midpoint that JSON can hold.
bool is_same(const Ball& ball, const Ball& exported, DType dtype) {
  if (ball.is_undecided() || exported.is_undecided()) return ball.radius == exported.radius;
  if (ball.is_exact() || exported.is_exact()) {
    const bool same_value =
        is_float(dtype) ? identical(ball.mid, exported.mid) && ball.any_sign == exported.any_sign
                        : ball.mid == exported.mid;
    return same_value && ball.radius == exported.radius;
  }
  const Real widened = ball.radius + std::abs(ball.mid - exported.mid);
  const Real slack = (0.01L * exported.radius) + (2 * std::numeric_limits<double>::denorm_min());
  return std::abs(widened - exported.radius) <= slack &&
         std::abs(ball.mid - exported.mid) <= std::max(is_float(dtype) ? 0 : 0.5L, exported.radius);
}

bool is_same(const Tensor& tensor, const Field& exported) {
  if (tensor.dtype != exported["dtype"].dtype() || tensor.shape != exported["shape"].integers())
    return false;
  const std::vector<Real> values = exported["values"].nested_numbers().first;
  const std::vector<Real> radii = exported["radii"].nested_numbers().first;
  const std::vector<Index> either_sign = exported["either_sign"].integers();
  const auto key = exported.find("overflows");
  const std::vector<Index> overflows = key ? key->integers() : std::vector<Index>();
  for (Index i = 0; const Ball& ball : tensor) {
    // An infinity that may be NaN too is exported with an infinite radius.
    const Real radius = ball.or_nan ? 0 : radii[i];
    const Ball then{values[i], radius, std::ranges::binary_search(either_sign, i)};
    if (ball.or_nan != std::ranges::binary_search(overflows, i)) return false;
    if (!is_same(ball, then, tensor.dtype)) return false;
    ++i;
  }
  return true;
}

bool is_same(const Trial& trial, const Field& vector) {
  const std::vector<TensorId> ids = observed_tensors(trial);
  return trial.expected.refusal.has_value() == vector["must_refuse"].boolean() &&
         ids.size() == vector["expected"].json().size() &&
         std::ranges::all_of(ids, [&](TensorId id) {
           return is_same(trial.expected.tensors[id],
                          vector["expected"][tensor_name(trial.content, id)]);
         });
}

int compare_all(const std::string& path, const std::string& backend_name) {
  const Declaration backend = open_backend(backend_name, {})->declaration();
  std::ifstream file(path);
  Index count = 0;
  Index changed = 0;
  for (std::string line; std::getline(file, line); ++count) {
    const Json json = Json::parse(line);
    const Field vector(json);
    const Case content = case_from(vector["case"]).content;
    // Release 1 left no room for a loss scale that is held as a float32.
    const auto* training = std::get_if<Training>(&content);
    if (training != nullptr && unscaling_error(training->loss_scale.value_or(1)) > 0) continue;
    if (is_same(trial_as_is(content, backend), vector)) continue;
    ++changed;
    fmt::print("line {}, of {}, differs\n", count + 1, vector["property"].text());
  }
  fmt::print("{} of {} cases differ\n", changed, count);
  return count > 0 && changed == 0 ? 0 : 1;
}

}  // namespace
}  // namespace tensorcheck

int main(int argc, char** argv) try {
  if (argc < 2) throw std::invalid_argument("usage: compare-vectors FILE.jsonl [BACKEND]");
  return tensorcheck::compare_all(argv[1], argc > 2 ? argv[2] : "reference");
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
