// Stand-alone reproducers for your library: one expression both runs an op and prints it.
#pragma once

#include <tensorcheck/adapter.hpp>

namespace tensorcheck {

/// A kernel with its source, in which `a`, `b`, `c` and `d` stand for the operands, `operands` for
/// the list of them all, and a key such as `axes` or `keepdims` for that attribute.
template <class Kernel>
struct Spelled {
  std::string source;
  Kernel kernel;
};
template <class Kernel>
Spelled(std::string, Kernel) -> Spelled<Kernel>;

/// The rest of a reproducer, as C++ source.
struct Idiom {
  std::vector<std::string> headers;
  std::string
      tensor;         ///< Makes one of `shape` and row-major `values`, `dtype` and `requires_grad`.
  std::string shape;  ///< The extents of `a`, as a range.
  std::string values;                   ///< The elements of `a`, as a range in row-major order.
  std::string dtype;                    ///< The dtype of `a`, if the library has several.
  std::map<DType, std::string> dtypes;  ///< Then also the source of each.
  std::string build_line = "c++ -std=c++20 repro.cpp -o repro";
};

/// By the name of an op, ours or the user's.
using KernelSources = std::map<std::string, std::string, std::less<>>;

/// Whether the source has this word, and not as a member or as a part of a longer one.
bool names_attribute(std::string_view source, std::string_view key);

/// Throws Unsupported if a step has no source.
std::string reproducer_from(const Reproduction& reproduction, const Idiom& idiom,
                            const KernelSources& sources);

}  // namespace tensorcheck

/// For `Library::on`: `TENSORCHECK_SPELL(mylib::add(a, b))`. The expression may name `a` to `d`,
/// which must be tensors, and each attribute by its key in a case file.
#define TENSORCHECK_SPELL(...)                                                              \
  ::tensorcheck::Spelled {                                                                  \
    #__VA_ARGS__, [](const auto& tensorcheck_x) {                                           \
      const auto tensorcheck_last = tensorcheck_x.step().args.size() - 1;                   \
      [[maybe_unused]] auto& a = tensorcheck_x[0];                                          \
      [[maybe_unused]] auto& b = tensorcheck_x[std::min<std::size_t>(1, tensorcheck_last)]; \
      [[maybe_unused]] auto& c = tensorcheck_x[std::min<std::size_t>(2, tensorcheck_last)]; \
      [[maybe_unused]] auto& d = tensorcheck_x[std::min<std::size_t>(3, tensorcheck_last)]; \
      [[maybe_unused]] const auto& step = tensorcheck_x.step();                             \
      [[maybe_unused]] const auto& axis = step.axis;                                        \
      [[maybe_unused]] const auto& keepdims = step.keepdims;                                \
      [[maybe_unused]] const auto& shape = step.shape;                                      \
      [[maybe_unused]] const auto& shift = step.shift;                                      \
      [[maybe_unused]] const auto& k = step.k;                                              \
      [[maybe_unused]] const auto& repetitions = step.repetitions;                          \
      [[maybe_unused]] const auto& correction = step.correction;                            \
      [[maybe_unused]] const auto& epsilon = step.epsilon;                                  \
      [[maybe_unused]] const auto& ignore_index = step.ignore_index;                        \
      [[maybe_unused]] const auto& causal = step.causal;                                    \
      [[maybe_unused]] const auto axes = step.axes.value_or(::tensorcheck::Axes());         \
      [[maybe_unused]] const auto& dtype = step.dtype;                                      \
      [[maybe_unused]] const auto& at = step.at;                                            \
      [[maybe_unused]] const auto& widths = step.widths;                                    \
      [[maybe_unused]] const auto reduction = ::tensorcheck::name_of(step.reduction);       \
      [[maybe_unused]] const auto& wrt = step.wrt;                                          \
      [[maybe_unused]] const auto& in_axes = step.in_axes;                                  \
      [[maybe_unused]] const auto& out_axis = step.out_axis;                                \
      return __VA_ARGS__;                                                                   \
    }                                                                                       \
  }
