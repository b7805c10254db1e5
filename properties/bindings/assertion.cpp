#include <fmt/format.h>
#include <fmt/ranges.h>

#include <tensorcheck/listing.hpp>
#include <tensorcheck/rapidcheck.hpp>

namespace tensorcheck {

void showValue(DType dtype, std::ostream& out) { out << name_of(dtype); }
void showValue(Op op, std::ostream& out) { out << name_of(op); }
void showValue(const Array& array, std::ostream& out) { out << format_array(array); }

void showValue(const Program& program, std::ostream& out) {
  out << printable(fmt::format("{}", fmt::join(listing(program), "\n")));
}

void assert_conforms(Adapter& adapter, const Case& content, const char* file, int line) {
  const CaseResult result = check_case(adapter, content);
  if (result.verdict == CaseResult::Verdict::conforms) return;
  // What RC_FAIL and RC_DISCARD throw, but with the caller's place.
  using Ending = rc::detail::CaseResult;
  const bool fails = result.verdict == CaseResult::Verdict::fault;
  // NOLINTNEXTLINE(*-exception-baseclass, *-throw-by-value-catch-by-reference)
  throw Ending(fails ? Ending::Type::Failure : Ending::Type::Discard,
               fmt::format("{}:{}:\n{}", file, line, result.text));
}

}  // namespace tensorcheck
