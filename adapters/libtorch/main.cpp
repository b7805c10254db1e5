// The libtorch worker, and what it declares.

#include <ATen/Parallel.h>
#include <sys/wait.h>
#include <torch/cuda.h>
#include <torch/version.h>
#include <unistd.h>

#include <tensorcheck/error.hpp>
#include <tensorcheck/files.hpp>
#include <tensorcheck/serve.hpp>

#include "adapters/libtorch/reproducer.hpp"
#include "adapters/libtorch/steps.hpp"
#include "adapters/libtorch/training.hpp"

namespace tensorcheck::libtorch {
namespace {

class Torch : public Library<at::Tensor> {
 public:
  Torch()
      : Library(
            "libtorch", version(), DTypeSet::all(),
            [this](const Input& input) {
              const at::Tensor x = to_tensor(input);
              return input.requires_grad ? leaves_.emplace_back(x) : x;
            },
            to_array) {
    before_each_case([this] { leaves_.clear(); });
    add_steps(*this, &leaves_);
    declare_capabilities();
    declare_conventions();
    declare_ulps();
    known_faults() = read_known_faults(data_folder() / "faults/libtorch/known-faults.json");
  }

  Observation run(const Case& content) override {
    const auto* training = std::get_if<Training>(&content);
    if (training == nullptr) return Library::run(content);
    Observation observation;
    attempt(observation, [&] { observation.tensors = train(*training); });
    return observation;
  }

  std::string reproduce(const Reproduction& reproduction) override {
    return reproducer(reproduction);
  }

 protected:
  /// `what()` resolves a backtrace, which takes milliseconds.
  [[nodiscard]] std::string message_of(const std::exception& error) const override {
    const auto* own = dynamic_cast<const c10::Error*>(&error);
    return own != nullptr ? own->what_without_backtrace() : error.what();
  }

 private:
  static std::string version() {
    return std::to_string(TORCH_VERSION_MAJOR) + "." + std::to_string(TORCH_VERSION_MINOR) + "." +
           std::to_string(TORCH_VERSION_PATCH);
  }

  void declare_capabilities() {
    capabilities().host_scalars = true;
    capabilities().recorded_writes = capabilities().writes_in_transforms = TORCH_VERSION_MAJOR >= 2;
    no_rule("Trying to use forward AD with");
    no_rule("derivative for");
    no_rule("Nested forward mode AD is not supported");
    capabilities().mixed_dtypes =
        ops_of(Family::elementwise) | ops_of(Family::join) | write_ops | autograd_ops;
    capabilities().hints = {{"layout", "column_major", {}},
                            {"set_to_none", "false", {Op::zero_grad}}};
    const OpSet keyed = OpSet{Op::index,           Op::index_tensors,      Op::assign_at,
                              Op::add_assign_at,   Op::subtract_assign_at, Op::multiply_assign_at,
                              Op::divide_assign_at};
    only_if(keyed, "!has(negative-step)",
            "slices with a negative step, for which it raises \"step must be greater than zero\"");
    only_if(keyed - OpSet{Op::index}, "subscripts > 0 || has(ellipsis) || has(new-axis)",
            "an empty key: \"Passing an empty index list is not valid syntax\"");
    only_if({Op::prod}, "axes > 0 || rank(a) == 0",
            "prod over an empty list of axes, as it takes no list");
    only_if({Op::take_along_axis, Op::scatter_add, Op::nll_loss, Op::cross_entropy},
            "dtype(b) == int64", "indices other than int64 (docs: a LongTensor)");
    only_if({Op::attention}, "operands == 3 || !has(causal)",
            "a mask beside causal (docs, scaled_dot_product_attention: an error)");
    only_if({Op::atan2, Op::hypot, Op::nextafter}, "!has(host-scalar)",
            "a host scalar, for which these have no overload");
    only_if({Op::count_nonzero}, "!keepdims", "keepdims, which count_nonzero does not have");
    if (TORCH_VERSION_MAJOR < 2) {
      only_if({Op::any, Op::all}, "axes == 1 && !every_axis",
              "any and all over other than one axis, as they take no list");
      only_if({Op::var, Op::std}, "correction % 1 == 0", "a correction that is no integer");
      const std::string in_a_key = "int32 indices in a key (docs, index_put_: LongTensors)";
      only_if({Op::index_tensors}, "dtype(b) != int32", in_a_key);
      only_if(keyed, "(operands < 3 || dtype(c) != int32) && (operands < 4 || dtype(d) != int32)",
              in_a_key);
      only_if(keyed, "operands < 5", "keys with more tensors than a condition can name");
    }
    if (requested_device() != "cpu")
      only_if({Op::clip}, "is_scalar(b) == is_scalar(c)",
              "clamp with one scalar bound and one tensor");
    // 1.x lacks half kernels for the losses.
    capabilities().training = {TORCH_VERSION_MAJOR >= 2 ? float_dtypes : float_dtypes - half_dtypes,
                               native_options};
  }

  void declare_conventions() {
    convention("promotion", "torch", "docs, Tensor Attributes: type promotion");
    const bool cuda = requested_device() != "cpu";
    convention("integer_zero_divisor", cuda ? "undefined" : "refuses",
               "docs, torch.fmod: an error on the CPU, and any value on a GPU");
    convention(
        "overlap", "unspecified",
        "the Array API leaves it open; ATen/MemoryOverlap.h: refused, or too hard to detect");
    // On CUDA, a half matmul may reduce in half by default.
    if (!cuda)
      convention("half_accumulator", "float32", "ATen/OpMathType.h; ATen/native/cpu/SumKernel.cpp");
    convention("unstack.slices", "either",
               "its own error: the views that one function returns may not be modified in place");
    convention("flip.slices", "copies", "docs, torch.flip: makes a copy");
    for (const std::string op : {"take", "take_along_axis", "index_add", "scatter_add"})
      convention(op + ".negative_index", "undefined",
                 "its own errors: an index must lie from 0 to the extent");
    convention("maximum_tie", "split", "docs, Autograd mechanics: the subgradient of minimum norm");
    convention("max_tie", "split",
               "docs, torch.amax: evenly distributes gradient between equal values");
    convention("abs_at_zero", "zero", "docs, Autograd mechanics: the subgradient of minimum norm");
    convention("clip_epsilon", "1e-6",
               "torch/nn/utils/clip_grad.h: max_norm / (total_norm + 1e-6)");
  }

  void declare_ulps() {
    const bool cuda = requested_device() != "cpu";
    const std::string source =
        cuda ? "CUDA C++ Programming Guide, Mathematical Functions"
             : "the published bounds of SLEEF, glibc and MKL, to which it routes";
    convention("exp_ulps", cuda ? "2" : "1", source);
    convention("log_ulps", "1", source);
    convention("tanh_ulps", "2", source);
    convention("pow_ulps", cuda ? "4" : "1", source);
  }

  Leaves leaves_;
};

/// Asks in a child, since no fork of a process that has started CUDA can use it.
bool has_cuda() {
  const pid_t child = fork();
  if (child == 0) _exit(torch::cuda::is_available() ? 0 : 1);
  int status = 1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

std::unique_ptr<Adapter> make_adapter() {
  if (requested_device() != "cpu" && !has_cuda()) {
    throw InputError("--device cuda was asked for, and this libtorch finds no CUDA device");
  }
  // Two, so that the parallel kernels run, and split their work alike on every machine.
  at::set_num_threads(2);
  return std::make_unique<Torch>();
}

}  // namespace
}  // namespace tensorcheck::libtorch

int main(int argc, char** argv) {
  return tensorcheck::serve(tensorcheck::libtorch::make_adapter, argc, argv);
}
