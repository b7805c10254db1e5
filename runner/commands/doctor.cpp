// tensorcheck doctor: checks an adapter, and not its library, and says what to fix.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include <tensorcheck/error.hpp>
#include <tensorcheck/listing.hpp>

#include "output/progress.hpp"
#include "properties/search/investigate.hpp"
#include "runner/commands/commands.hpp"

namespace tensorcheck {
namespace {

/// What is wrong and how to fix it; nothing if all is well.
using Problem = std::optional<std::string>;

constexpr Index cases_per_property = 3;

/// The values that a conversion through a narrower type would change.
std::vector<Real> edge_values(DType dtype, const Conventions& conventions) {
  const DTypeInfo& format = info(dtype);
  if (!is_float(dtype)) return {0, 1, format.lowest, format.highest, format.highest - 1};
  const Real tiny = conventions.subnormals == Subnormals::kept ? format.smallest_subnormal()
                                                               : format.smallest_normal;
  if (conventions.special_values == SpecialValues::unspecified)
    return {1 + (2 * format.unit_roundoff), format.lowest, tiny};
  return {1 + (2 * format.unit_roundoff), format.lowest, tiny, -0.0L, infinity, not_a_number};
}

/// An array of 0, 1, 2 and so on, so that a wrong order of the elements shows.
Array counting(DType dtype, const Shape& shape) {
  Array array{dtype, shape, {}};
  for (Index i = 0; i < element_count(shape); ++i)
    array.values.push_back(static_cast<Real>(i % (dtype == DType::boolean ? 2 : 100)));
  return array;
}

std::string ending_of(const Observation& observed) {
  if (observed.outcome == Outcome::timed_out) return "it hangs";
  if (observed.outcome == Outcome::unreadable)
    return fmt::format("it cannot be read ({})", observed.message);
  return fmt::format("it {} ({})", observed.outcome == Outcome::crashed ? "crashes" : "is refused",
                     observed.message);
}

class Doctor {
 public:
  explicit Doctor(Adapter& adapter)
      : adapter_(adapter), backend_(adapter.declaration()), can_(backend_.capabilities) {}

  int run() {
    check(fmt::format("handshake with {} {}", backend_.name, backend_.version),
          [&] { return declaration(); });
    for (const DType dtype : can_.dtypes().members())
      check(fmt::format("round trip of {}", name_of(dtype)), [&] { return values(dtype); });
    if (!can_.dtypes().empty()) check_shapes(can_.dtypes().members().back());
    // If a conversion is broken, the other checks would only fail for the same reason.
    if (problems_ == 0) {
      check("a bad shape ends as declared", [&] { return bad_shape(); });
      check("it answers a few cases of each property", [&] { return sample(); });
      check("each known fault, if it has any, still shows", [&] { return known_faults(); });
    }
    if (problems_ > 0) {
      fmt::print("{} to fix.\n", counted(problems_, "thing"));
      return faulty;
    }
    fmt::print("The adapter is sound, and can run {} of the {} properties.\n", supported_,
               all_properties().size());
    return conforms;
  }

 private:
  void check(const std::string& subject, const std::function<Problem()>& examine) {
    Problem problem;
    try {
      problem = examine();
    } catch (const InputError& error) {
      problem = error.what();
    }
    fmt::print("{}  {}\n", problem ? style_.bad("fix ") : style_.good("ok  "), one_line(subject));
    static_cast<void>(std::fflush(stdout));
    if (!problem) return;
    fmt::print("      {}\n", printable(*problem));
    ++problems_;
    adapter_.restart();
  }

  [[nodiscard]] Problem declaration() const {
    if (!can_.takes_programs() && can_.training.dtypes.empty())
      return "It declares no op. Give it a kernel for one, such as add.";
    for (const Departure& departure : departures(backend_.conventions)) {
      if (!departure.source.empty()) continue;
      return fmt::format("The convention {} has no source. Cite the library's docs or code.",
                         departure.name);
    }
    for (const Restriction& restriction : can_.domain) {
      if (!restriction.source.empty()) continue;
      return fmt::format("The condition \"{}\" has no source. Cite the library's docs or code.",
                         restriction.condition.text());
    }
    return std::nullopt;
  }

  Problem round_trip(const Array& sent, std::string_view advice, const Hints& hints = {}) {
    Program program;
    program.inputs.push_back({.id = program.new_tensor("a"), .data = sent, .hints = hints});
    const Observation observed = adapter_.run(program);
    std::string result;
    if (observed.outcome != Outcome::completed) {
      result = ending_of(observed);
    } else if (observed.tensors.empty() || !observed.tensors.front()) {
      return "It returns no tensor for an input. Every tensor comes back, inputs too.";
    } else if (const Array& back = *observed.tensors.front();
               back.dtype != sent.dtype || back.shape != sent.shape ||
               !std::ranges::equal(back.values, sent.values, identical)) {
      result = "comes back as " + format_array(back);
    } else {
      return std::nullopt;
    }
    return fmt::format("{} goes in, and {}.\n      {}", format_array(sent), result, advice);
  }

  /// The extents, with as many leading axes of 1 as the backend needs.
  [[nodiscard]] Shape padded(Shape shape) const {
    while (std::ssize(shape) < can_.min_rank) shape.insert(shape.begin(), 1);
    return shape;
  }

  Problem values(DType dtype) {
    for (const Real value : edge_values(dtype, backend_.conventions)) {
      const Array sent{dtype, padded(can_.max_rank > 0 ? Shape{1} : Shape{}), {value}};
      if (auto problem =
              round_trip(sent,
                         "The conversions to a tensor and back must keep the dtype, the shape "
                         "and every bit. Look for a narrower type on the way."))
        return problem;
    }
    return std::nullopt;
  }

  void check_shapes(DType dtype) {
    const auto shape_check = [&](const std::string& subject, const Shape& shape,
                                 std::string_view advice, const Hints& hints = {}) {
      check(subject, [&] { return round_trip(counting(dtype, shape), advice, hints); });
    };
    const Shape matrix = padded(can_.max_rank > 1 ? Shape{2, 3} : Shape(can_.max_rank, 3));
    shape_check("the order of the elements", matrix, "Values go in and out in row-major order.");
    for (const HintChoice& hint : can_.hints) {
      if (!hint.ops.empty()) continue;
      shape_check(fmt::format("the hint {}={}", hint.key, hint.value), matrix,
                  "A hint must not change a tensor's values.", {{hint.key, hint.value}});
    }
    shape_check(fmt::format("rank {}", can_.min_rank), Shape(can_.min_rank, 1),
                "If the library has no such tensors, raise the capability min_rank.");
    shape_check(fmt::format("rank {}", can_.max_rank), Shape(can_.max_rank, 1),
                "If the library has no such tensors, lower the capability max_rank.");
    if (can_.empty_tensors && can_.max_rank > 0) {
      shape_check("an empty tensor", padded({0}),
                  "If the library has no such tensors, set the capability empty_tensors to false.");
    }
  }

  Problem bad_shape() {
    const std::vector<Op> ops = (can_.ops() & arithmetic_ops).members();
    if (ops.empty() || can_.max_rank == 0) return std::nullopt;
    const OnError declared = on_error(rule::alignment, ops.front(), backend_.conventions);
    if (declared == OnError::unchecked) return std::nullopt;
    Program program;
    const DType dtype = can_.dtypes(ops.front()).members().back();
    for (const Index extent : {2, 3})
      program.inputs.push_back({program.new_tensor(), counting(dtype, padded({extent}))});
    program.steps.push_back({ops.front(), program.new_tensor(), {Arg::of(0), Arg::of(1)}});
    try {
      trial_as_is(program, backend_);
    } catch (const Unsupported&) {
      return std::nullopt;  // It is outside the library's domain.
    }
    const Observation observed = adapter_.run(program);
    adapter_.restart();
    if (observed.outcome == Outcome::refused || (observed.aborted && declared == OnError::aborts))
      return std::nullopt;
    return fmt::format(
        "In {} of the extents 2 and 3, {}.\n      If the library means that, declare the "
        "convention "
        "bad_shape={}.{}",
        name_of(ops.front()),
        observed.outcome == Outcome::completed ? "it gives a result" : ending_of(observed),
        observed.aborted ? "aborts" : "unchecked",
        declared == OnError::aborts ? " If it asserts, build it without NDEBUG." : "");
  }

  /// Checks only that the adapter keeps its contract. Wrong results are for `run` to report.
  Problem sample() {
    Examiner examiner(adapter_);
    const bool slow = can_.seconds_per_case > 0 || can_.seconds_per_new_shape > 0;
    Index completed = 0;
    std::shared_ptr<const Failure> example;
    ProgressBar bar(backend_.name);
    for (Index done = 0; const Property& property : all_properties()) {
      bar.show(
          fmt::format("property {} of {}, {}", ++done, all_properties().size(), property.name));
      const Index count = slow ? 1 : cases_when_asked(property, can_, cases_per_property);
      const SearchResult searched = search(examiner, {.property = &property, .count = count});
      const Tally& tally = searched.tallies.begin()->second;
      supported_ += tally.cases > 0 ? 1 : 0;
      completed += tally.completed;
      if (!example && !searched.buckets.empty()) example = searched.buckets.begin()->second.as_seen;
    }
    if (completed > 0) return std::nullopt;
    if (supported_ > 0) {
      return fmt::format(
          "It took the steps of no case to their end{}.\n      Each kernel must call the "
          "library, and only the library's own errors are refusals.",
          example ? "; in one, " + ending_of(example->observed) : "");
    }
    return "No property has a case within its capabilities. Give it a binary op, such as add.";
  }

  Problem known_faults() {
    Examiner examiner(adapter_);
    OwnCases& own_cases = examiner.own_cases();
    own_cases.try_all();
    if (!own_cases.changed.empty()) {
      return fmt::format("The cases of these fail in another way than their entries say: {}.",
                         fmt::join(std::views::keys(own_cases.changed), ", "));
    }
    if (own_cases.stale.empty()) return std::nullopt;
    return fmt::format("These no longer show: {}. Give each an `until` version, or remove it.",
                       fmt::join(own_cases.stale, ", "));
  }

  Adapter& adapter_;
  const Declaration& backend_;
  const Capabilities& can_;
  Style style_ = Style::of(stdout);
  int problems_ = 0;
  int supported_ = 0;
};

}  // namespace

int doctor_command(const std::string& backend, const BackendOptions& options) {
  check_backend(backend, options);
  std::unique_ptr<Adapter> adapter;
  try {
    adapter = open_backend(backend, options);
  } catch (const InputError& error) {
    fmt::print("{}  handshake\n      {}\n", Style::of(stdout).bad("fix "), printable(error.what()));
    if (backend.starts_with("exec:")) {
      fmt::print(
          "      The command must start an adapter: in C++ its main returns "
          "tensorcheck::serve(...),\n"
          "      and in another language it follows docs/reference/protocol.md.\n");
    }
    return bad_input;
  }
  return Doctor(*adapter).run();
}

}  // namespace tensorcheck
