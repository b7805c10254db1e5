#include "adapters/protocol/worker.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <charconv>
#include <csignal>

#include <tensorcheck/error.hpp>

#include "adapters/protocol/bad_reply.hpp"
#include "adapters/protocol/interrupt.hpp"
#include "program/functions.hpp"
#include "program/schema.hpp"

namespace tensorcheck {
namespace {

using Wait = Process::Wait;

/// Importing a large library takes far longer than any case.
constexpr double startup_timeouts = 6;
/// A process's first compilation takes half a minute, and longer on a busy machine.
constexpr Seconds first_compilation{90};
/// How long a worker has to exit after its socket is closed.
constexpr std::chrono::milliseconds time_to_exit{100};
constexpr Seconds least_hurried_patience{0.1};
constexpr Index small_case_elements = 20'000;
/// With this many cases queued, the worker stays busy while the runner sleeps.
constexpr std::size_t long_queue = 12;

/// LLVM's OpenMP leaves this file behind when it is killed. If that happened before it was written,
/// the next process with the same number aborts on finding it.
void remove_openmp_registration(pid_t pid) {
  shm_unlink(fmt::format("/__KMP_REGISTERED_LIB_{}_{}", pid, getuid()).c_str());
}

Index depth_of_transforms(const Program& program) {
  Index depth = 0;
  for (const Step& step : program.steps) {
    if (is_transform(step)) depth = std::max(depth, 1 + depth_of_transforms(step.function->body));
  }
  return depth;
}

/// What the compiler declares for the calls of the case, and as much for each backward call.
Seconds time_to_compile(const Program& program, const CompilerCapabilities& compiler) {
  constexpr double steps_of_a_program = 3;
  double one_graph = 0, graphs = 0;
  for (const Step& step : program.steps) {
    graphs += step.op == Op::backward && !step.hints.contains("with") ? 1 : 0;
    if (!calls_plain_function(step)) continue;
    const auto programs =
        static_cast<double>(step.function->body.steps.size()) / steps_of_a_program;
    one_graph =
        std::max(one_graph, compiler.seconds_per_graph + (programs * compiler.seconds_per_program));
    ++graphs;
  }
  return Seconds(graphs * one_graph);
}

/// An error that leaves not even the inputs, as when a device has failed for good. An empty tensor
/// needs no device, and so may still come back.
bool has_lost_inputs(const Program& program, const Observation& observed) {
  if (observed.outcome != Outcome::refused && observed.outcome != Outcome::unreadable) return false;
  const auto has_values = [](const std::optional<Array>& x) { return x && !x->values.empty(); };
  const auto is_missing = [&](const Input& input) { return !observed.tensors[input.id]; };
  return std::ranges::none_of(observed.tensors, has_values) &&
         (observed.step < 0 || std::ranges::any_of(program.inputs, is_missing));
}

std::string shown(std::string_view reply) {
  constexpr std::size_t longest = 1000;
  const std::string_view text = reply.substr(0, reply.find('\0'));
  return fmt::format("\nThe reply was:\n    {}{}", printable(text.substr(0, longest)),
                     text.size() > longest ? " ..." : "");
}

bool takes_indices(const Step& step) {
  if (is_into(step)) return takes_indices(without_into(step));
  for (std::size_t i = 0; i < step.args.size(); ++i) {
    if (schema_of(step.op).operand(i).use == Operand::Use::index) return true;
  }
  return !step.at.empty() ||
         (step.function && std::ranges::any_of(step.function->body.steps, takes_indices));
}

}  // namespace

Worker::Worker(std::string label, Command command, Seconds timeout)
    : label_(std::move(label)), command_(std::move(command)), timeout_(timeout) {
  command_.environment.push_back(fmt::format("TENSORCHECK_PROTOCOL={}", protocol::version));
  command_.environment.push_back(fmt::format("TENSORCHECK_TIMEOUT={}", timeout_.count()));
  greeting_ = start();
}

Worker::~Worker() {
  if (fork_) {
    kill(fork_->pid, SIGKILL);
    remove_openmp_registration(fork_->pid);
  }
  if (process_) remove_openmp_registration(process_->pid());
}

void Worker::fail(std::string_view cause) {
  const std::string output = process_ ? process_->take_output() : "";
  fork_.reset();
  process_.reset();
  announced_ = 0;
  const bool adds = !output.empty() && cause.find(output) == std::string_view::npos;
  throw InputError(fmt::format("the adapter of {} {}{}{}", label_, cause,
                               adds ? "; it printed:\n" : "", adds ? output : ""));
}

protocol::Greeting Worker::start() {
  Process& process = process_.emplace(command_);
  has_compiled_ = has_erred_ = false;
  std::string_view payload;
  Wait wait{};
  try {
    wait = process.await(process.channel, startup_timeouts * timeout_, process.pid(), payload);
    if (wait == Wait::frame) return protocol::decode_greeting(payload);
  } catch (const InputError& error) {
    fail(fmt::format("cannot start: {}", error.what()));
  }
  if (wait == Wait::closed) {
    const bool cut = process.channel.incoming.inside_a_frame();
    fail(fmt::format("{} {} its greeting", describe_status(process.reap(time_to_exit)),
                     cut ? "in the middle of" : "before"));
  }
  fail(fmt::format("sent no greeting on descriptor {} within {} s, which is {} times the timeout",
                   protocol::reply_descriptor, (startup_timeouts * timeout_).count(),
                   startup_timeouts));
}

int Worker::next_number() {
  std::string_view payload;
  int number = -1;
  const Seconds most = (startup_timeouts * timeout_) + time_to_warm_up();
  if (process_->await(process_->channel, most, process_->pid(), payload) == Wait::frame) {
    std::from_chars(payload.begin(), payload.end(), number);
  }
  if (number < 0) fail("declares that it forks, and did not report on a fork");
  return number;
}

Channel& Worker::channel() {
  if (!process_) start();
  used_ = true;
  if (!greeting_.forks) return process_->channel;
  if (!fork_) {
    auto [ours, theirs] = socket_pair();
    protocol::send_descriptor(process_->channel.socket.get(), theirs.get());
    const pid_t pid = next_number();
    // Only a process of the adapter's own group is ever signalled.
    if (pid <= 1 || getpgid(pid) != process_->pid()) fail("reported a fork that is not its own");
    fork_ = {{.socket = std::move(ours)}, pid};
  }
  return fork_->channel;
}

/// Ends the present worker, and gives its wait status.
int Worker::stop(bool has_ended) {
  announced_ = 0;
  used_ = has_erred_ = false;
  const pid_t pid = fork_ ? fork_->pid : process_->pid();
  int status = 0;
  if (fork_) {
    // If the socket closed because the worker died, wait for it, so that its real status is
    // reported.
    kill(pid, SIGKILL);
    fork_.reset();
    status = next_number();
  } else {
    status = process_->reap(has_ended ? time_to_exit : std::chrono::milliseconds());
  }
  remove_openmp_registration(pid);
  return status;
}

void Worker::restart() {
  if (!used_ || !process_) return;
  stop(false);
  if (!greeting_.forks) process_.reset();
}

Seconds Worker::time_to_warm_up() const {
  return declaration().capabilities.compiles() && !has_compiled_ ? first_compilation : Seconds();
}

Seconds Worker::patience() const {
  const Capabilities& can = declaration().capabilities;
  const Seconds declared{100 * (can.seconds_per_case + can.seconds_per_new_shape)};
  const Seconds expected =
      std::max(slowest_reply_, static_cast<double>(elements_) * slowest_element_);
  const Seconds usual = hurried_ > 0
                            ? std::min(timeout_, std::max(least_hurried_patience, 4 * expected))
                            : static_cast<double>(levels_) * timeout_;
  const Seconds compiling{10 * static_cast<double>(steps_) * can.seconds_per_new_shape};
  const Seconds for_calls = to_compile_ > Seconds()
                                ? ((hurried_ > 0 ? 4 : 12) * to_compile_) + time_to_warm_up()
                                : Seconds();
  return for_calls + std::max({usual, compiling, std::min(declared, startup_timeouts * timeout_)});
}

// Large cases are left out of the usual pace, or the timeout of small ones would grow too.
void Worker::note_pace(Seconds taken, Index reply_bytes) {
  if (const Index size = std::max(elements_, reply_bytes / 8); size > small_case_elements) {
    slowest_element_ = std::max(slowest_element_, taken / static_cast<double>(size));
  } else {
    slowest_reply_ = std::max(slowest_reply_, taken);
  }
}

Wait Worker::await_reply(std::string_view& payload) {
  Channel& from = channel();
  const auto began = Clock::now();
  try {
    const Wait wait = process_->await(from, patience(), fork_ ? fork_->pid : process_->pid(),
                                      payload, announced_ >= long_queue);
    // A case that was expected to hang says nothing of the usual pace.
    if (wait == Wait::frame && hurried_ == 0 && to_compile_ == Seconds())
      note_pace(Clock::now() - began, std::ssize(payload));
    return wait;
  } catch (const InputError& error) {
    fail(fmt::format("sent a bad reply: {}", error.what()));
  } catch (const Interrupted&) {
    fork_.reset();
    process_.reset();
    announced_ = 0;
    throw;
  }
}

Observation Worker::ending(Wait wait) {
  const bool cut = channel().incoming.inside_a_frame();
  const Seconds waited = patience();
  const int status = stop(wait == Wait::closed);
  has_left_ = wait == Wait::closed && status == 0;
  const bool killed_itself = wait == Wait::closed && WIFSIGNALED(status);
  const bool was_hurried = wait == Wait::timed_out && hurried_ > 0;
  if (cut && !killed_itself && !was_hurried) fail("sent a reply that is cut short");

  Observation observation{.outcome = Outcome::crashed, .message = describe_status(status)};
  const bool shell_saw_abort = WIFEXITED(status) && WEXITSTATUS(status) == 128 + SIGABRT;
  observation.aborted = (killed_itself && WTERMSIG(status) == SIGABRT) || shell_saw_abort;
  if (wait == Wait::out_of_memory)
    observation.message = fmt::format("stopped at {} GiB of memory", worker_memory_limit >> 30);
  if (wait == Wait::timed_out) {
    observation = {
        .outcome = Outcome::timed_out,
        .message = fmt::format("no reply within {:.3g} s", std::max(waited, timeout_).count())};
  }
  if (const std::string output = process_->take_output(); !output.empty())
    observation.message += "\n" + output;
  if (!greeting_.forks) process_.reset();
  return observation;
}

void Worker::announce(std::span<const Case* const> cases) {
  if (cases.empty()) return;
  Channel& to = channel();
  process_->forget_output();
  for (const Case* content : cases)
    protocol::append_frame(to.outgoing,
                           protocol::encode_run(*content, greeting_.binary, greeting_.raw_values));
  announced_ += cases.size();
  to.flush();
}

Observation Worker::run(const Case& content) {
  const auto* program = std::get_if<Program>(&content);
  const bool follows_error = has_erred_;
  Observation observed = exchange(content);
  const bool is_lost = program != nullptr && has_lost_inputs(*program, observed);
  // The earlier error may have left the worker unusable, which is no fault of this case.
  if (follows_error && (is_lost || has_left_)) {
    restart();
    return run(content);
  }
  return is_lost && may_fail_device(content) ? after_fatal_error(*program, std::move(observed))
                                             : observed;
}

// On a GPU any step may leave the device unusable. For a backend that is not known to be on one,
// that is allowed only for an index out of range, which a device cannot refuse in any other way.
bool Worker::may_fail_device(const Case& content) const {
  const auto* program = std::get_if<Program>(&content);
  return std::ranges::count(command_.environment, "TENSORCHECK_DEVICE=cuda") > 0 ||
         (program != nullptr && std::ranges::any_of(program->steps, takes_indices));
}

// A device reports an error late, and can then give no tensor. So the step that caused it, and the
// tensors before that step, come from a fresh worker that takes all steps but the last.
Observation Worker::after_fatal_error(const Program& program, Observation observed) {
  if (program.steps.empty()) return observed;
  const Case earlier_steps = program.prefix(program.steps.size() - 1);
  if (still_completes(earlier_steps)) return observed;
  restart();
  Observation before = exchange(earlier_steps);
  if (before.outcome != Outcome::completed) return observed;
  return {.outcome = Outcome::refused,
          .step = std::ssize(program.steps) - 1,
          .message = std::move(observed.message),
          .tensors = std::move(before.tensors)};
}

/// Asks the present worker. The cases that were announced to it are sent again at their turn.
bool Worker::still_completes(const Case& content) {
  for (std::string_view unwanted; announced_ > 0; --announced_) {
    if (await_reply(unwanted) != Wait::frame) return false;
  }
  return exchange(content).outcome == Outcome::completed;
}

Observation Worker::exchange(const Case& content) {
  try {
    return reply_to(content);
  } catch (const InputError& error) {
    throw BadReply(error.what(), content);
  }
}

Observation Worker::reply_to(const Case& content) {
  has_left_ = false;
  if (announced_ == 0) announce(std::array{&content});
  --announced_;
  const auto* program = std::get_if<Program>(&content);
  steps_ = program == nullptr ? 0 : std::ssize(program->steps);
  levels_ = program == nullptr ? 1 : std::max<Index>(1, depth_of_transforms(*program));
  elements_ = program == nullptr ? 0 : program->input_elements();
  to_compile_ = program == nullptr ? Seconds()
                                   : time_to_compile(*program, declaration().capabilities.compiler);
  std::string_view payload;
  if (const Wait wait = await_reply(payload); wait != Wait::frame) return ending(wait);
  has_compiled_ = has_compiled_ || to_compile_ > Seconds();
  try {
    Observation observed = protocol::decode_observation(content, payload);
    has_erred_ = has_erred_ || (observed.outcome != Outcome::completed && may_fail_device(content));
    return observed;
  } catch (const InputError& error) {
    // The SDK wrote this reply, so if it makes no sense after a write, the write has damaged it.
    if (!greeting_.binary || program == nullptr || !writes(*program))
      fail(fmt::format("sent a bad reply: {}{}", error.what(),
                       greeting_.binary ? "" : shown(payload)));
    restart();
    return {.outcome = Outcome::crashed,
            .message = fmt::format("its memory is damaged: {}", error.what())};
  }
}

std::string Worker::reproduce(const Reproduction& reproduction) {
  protocol::append_frame(channel().outgoing, protocol::encode_reproduce(reproduction));
  std::string_view payload;
  if (const Wait wait = await_reply(payload); wait != Wait::frame)
    fail("wrote no reproducer: " + ending(wait).message);
  return protocol::decode_source(payload);
}

}  // namespace tensorcheck
