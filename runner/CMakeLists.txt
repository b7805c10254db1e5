find_package(CLI11 REQUIRED)
find_package(GMP REQUIRED)
find_package(Threads REQUIRED)

tensorcheck_library(runner
  backends.cpp campaign.cpp saved_cases.cpp witnesses.cpp explain/exact.cpp
  commands/case_input.cpp commands/doctor.cpp commands/explain.cpp commands/export.cpp
  commands/judge_function.cpp
  commands/known_faults.cpp commands/list.cpp commands/merge.cpp commands/new_adapter.cpp commands/one_case.cpp
  commands/replay.cpp commands/run.cpp commands/trace.cpp commands/watch.cpp
  report/basis.cpp report/collect.cpp report/coverage.cpp report/html.cpp report/issue.cpp
  report/json.cpp report/junit.cpp report/report.cpp report/terminal.cpp
  watch/files.cpp watch/inbox.cpp watch/page.cpp watch/report.cpp watch/script.cpp watch/secrets.cpp
  watch/text.cpp)
target_link_libraries(tensorcheck_runner PUBLIC tensorcheck::properties GMP::gmpxx Threads::Threads)

tensorcheck_executable(tensorcheck main.cpp)
target_link_libraries(tensorcheck PRIVATE tensorcheck::runner CLI11::CLI11)
# Parsing options is not worth more. At -O0 the linker would give everyone its slow std::vector.
target_compile_options(tensorcheck PRIVATE -O1)
add_executable(tensorcheck::command ALIAS tensorcheck)
