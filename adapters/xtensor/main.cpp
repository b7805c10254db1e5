// The xtensor worker: sends each step to the code for its element type, and declares what it has.

#include <tensorcheck/files.hpp>
#include <tensorcheck/serve.hpp>

#include "adapters/xtensor/reproducer.hpp"
#include "adapters/xtensor/tensor.hpp"

namespace tensorcheck::xtensor {
namespace {

const std::vector<Kernel>& kernels_for(DType dtype) {
  return with_type(dtype, [&]<class T>(std::type_identity<T>) -> const std::vector<Kernel>& {
    static const std::vector<Kernel> all = [&] {
      std::vector<Kernel> kernels = Typed<T>::kernels();
      std::ranges::copy(function_kernels(dtype), std::back_inserter(kernels));
      return kernels;
    }();
    return all;
  });
}

/// The dtype that the step's values share, if they do. A scalar takes its tensor's, kind allowing.
std::optional<DType> common_dtype(X x) {
  const std::size_t first = x.step().op == Op::where ? 1 : 0;
  const DType dtype = x[x.is_scalar(first) ? first + 1 : first].dtype;
  for (std::size_t i = first; i < x.step().args.size() && is_value(x.step(), i); ++i) {
    const bool fits =
        x.is_scalar(i) ? kind_of(x.arg(i).scalar_dtype()) <= kind_of(dtype) : x[i].dtype == dtype;
    if (!fits) return std::nullopt;
  }
  return dtype;
}

Tensor take_now(X x) {
  const std::optional<DType> dtype = common_dtype(x);
  if (!dtype) return mixed_binary(x);
  const Kernel* kernel = find_kernel(x.step(), *dtype);
  if (kernel == nullptr) throw Unsupported("it is not compiled for this dtype");
  return kernel->run(x);
}

std::optional<Tensor> take(X x) {
  if (std::optional<Tensor> result; take_fused(x, result)) return result;
  return x.step().lazy ? Tensor{.pending = x} : take_now(x);
}

Tensor to_tensor(const Input& input) {
  return with_type(input.data.dtype,
                   [&]<class T>(std::type_identity<T>) { return Typed<T>::from(input); });
}

Array to_array(const Tensor& tensor) {
  return with_type(tensor.dtype,
                   [&]<class T>(std::type_identity<T>) { return Typed<T>::read(tensor); });
}

class XTensor : public Library<Tensor> {
 public:
  XTensor() : Library("xtensor", TENSORCHECK_XTENSOR_VERSION, dtypes, to_tensor, to_array) {
    declare_capabilities();
    declare_conventions();
    known_faults() = read_known_faults(data_folder() / "faults/xtensor/known-faults.json");
  }

  std::string reproduce(const Reproduction& reproduction) override {
    return reproducer(reproduction);
  }

 private:
  void declare_capabilities() {
    for (const DType dtype : dtypes.members()) {
      for (const Kernel& kernel : kernels_for(dtype)) on(kernel.op, {dtype}, take);
    }
    capabilities().host_scalars = true;
    capabilities().lazy_steps = true;
    restrict_lazy_steps(*this);
    restrict_functions(*this);
    const OpSet reducers = OpSet::range(Op::sum, Op::min);
    only_if(reducers, "sorted_axes",
            "axes out of order, which it refuses: \"Reducing axes should be sorted.\"");
    capabilities().mixed_dtypes = mixed_ops;
    capabilities().mixed_dtypes_on_views = false;
    capabilities().hints = {{"layout", "column_major", {}},
                            {"evaluation", "immediate", reducers},
                            {"view", "static", {Op::index}},
                            {"type", "unnamed", {Op::mean}}};
  }

  void declare_conventions() {
    const std::string cpp =
        "docs, Operators and functions: element-wise C++ operators, with C++ promotion";
    convention("promotion", "cpp", cpp);
    convention("remainder_sign", "dividend_for_integers", cpp);
    convention("integer_zero_divisor", "undefined", cpp);
    convention("integer_overflow", "undefined", cpp);
    convention("empty_max", "finite_limit",
               "the Array API leaves it open; xmath.hpp: amax starts from lowest()");
    convention("larger_source", "resizes",
               "docs, Internals, Assignment: a computed assignment resizes a container");
    convention("bad_index", "unchecked",
               "docs, Build and configuration: checks need XTENSOR_ENABLE_ASSERT");
    convention("sort_nan", "open", "the Array API leaves it open; xsort.hpp calls std::sort");
    convention("diagonal.slices", "copies", "docs, xbuilder: a generator of the diagonal's values");
    for (const char* name : {"exp_ulps", "log_ulps", "pow_ulps"})
      convention(name, "1", "glibc manual, Errors in Math Functions");
    convention("tanh_ulps", "2", "glibc manual, Errors in Math Functions");
  }
};

}  // namespace

const Kernel* find_kernel(const Step& step, DType dtype) {
  const std::vector<Kernel>& kernels = kernels_for(dtype);
  const auto found = std::ranges::find_if(kernels, [&](const Kernel& each) {
    return each.op == step.op && (each.hint.empty() || has_hint(step.hints, "type", each.hint)) &&
           (each.applies == nullptr || each.applies(step));
  });
  return found == kernels.end() ? nullptr : &*found;
}

}  // namespace tensorcheck::xtensor

int main(int argc, char** argv) {
  return tensorcheck::serve([] { return std::make_unique<tensorcheck::xtensor::XTensor>(); }, argc,
                            argv);
}
