// tensorcheck shrink: the smallest case that fails as a given one does.

#include "properties/search/investigate.hpp"
#include "runner/commands/case_input.hpp"
#include "runner/report/collect.hpp"
#include "runner/report/fault_text.hpp"

namespace tensorcheck {

int shrink_command(const CaseOptions& options) {
  return with_case(options, [&](Examiner& examiner, const Case& content) {
    auto failure = examiner.examine_case(content);
    if (!failure) {
      fmt::print(stderr, "The case passes on {}, so there is nothing to shrink.\n",
                 one_line(options.backend_name));
      return conforms;
    }
    const Failure smallest = shrunk_with_progress(examiner, *std::move(failure));
    write_or_print(options.out, format_case(case_file_of(smallest, examiner.backend())));
    fmt::print(stderr, "{}",
               fault_text(report_of(smallest, options.backend_name), Style::of(stderr)));
    return faulty;
  });
}

}  // namespace tensorcheck
