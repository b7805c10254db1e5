// A right loop in C++. Check it with: tensorcheck run --backend exec:PROGRAM

#include <tensorcheck/loop.hpp>

namespace {

std::vector<double> train(const tensorcheck::Training& job) {
  std::vector<double> weights = job.weights;
  std::vector<double> sum(weights.size());
  double rows = 0;
  for (std::size_t i = 0; i < job.micro_batches.size(); ++i) {
    for (const tensorcheck::Row& row : job.micro_batches[i]) {
      double error = -row.y;
      for (std::size_t j = 0; j < sum.size(); ++j) error += row.x[j] * weights[j];
      for (std::size_t j = 0; j < sum.size(); ++j) sum[j] += error * row.x[j];
      ++rows;
    }
    if ((i + 1) % job.window != 0 && i + 1 < job.micro_batches.size()) continue;
    for (std::size_t j = 0; j < sum.size(); ++j)
      weights[j] -= job.optimizer.lr * std::exchange(sum[j], 0) / rows;
    rows = 0;
  }
  return weights;
}

}  // namespace

int main(int argc, char** argv) { return tensorcheck::serve_loop(train, argc, argv); }
