// A worker with one planted fault, named by TENSORCHECK_PLANT. Beside the table's faults it has
// those that only a process of its own can survive.

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

#include <tensorcheck/error.hpp>
#include <tensorcheck/serve.hpp>

#include "tests/planted/planted.hpp"

namespace tensorcheck::planted {
namespace {

bool multiplies_different_shapes(const Site& s) {
  return s.is(Op::multiply) && s.operand(0).shape != s.operand(1).shape;
}

void segfault(Site& s) {
  if (!multiplies_different_shapes(s)) return;
  static_cast<void>(std::signal(SIGSEGV, SIG_DFL));  // A sanitizer would turn it into an exit.
  static_cast<void>(std::raise(SIGSEGV));
}

void endless_loop(Site& s) {
  while (multiplies_different_shapes(s)) pause();
}

void flood(Site& s) {
  while (multiplies_different_shapes(s)) std::cout << std::string(4096, 'x') << '\n';
}

/// Wrong only in a process that has run many steps, so never in a fresh one.
void wears_out(Site& s) {
  static int steps = 0;
  if (++steps > 60 && s.is(Op::add) && s.operand().dtype != DType::boolean)
    s.corrupt([](Index, Real) { return 77; });
}

/// An empty sum writes astray. That crashes at once for a matrix, and otherwise in a later step.
void stray_write(Site& s) {
  static bool damaged = false;
  const bool strays = s.is(Op::sum) && s.operand().size() == 0;
  if (strays ? s.operand().rank() == 2 : damaged && s.is(Op::prod)) std::abort();
  damaged = damaged || strays;
}

void markup_in_message(Site& s) {
  if (multiplies_different_shapes(s))
    throw std::runtime_error("<script>alert(1)</script> \x1b[2J ]]> & \xff");
}

void asserts_on_bad_shapes(Site& s) {
  try {
    s.take();
  } catch (const Refusal&) {
    std::abort();
  }
}

void declare_aborts(Conventions& conventions) {
  conventions.bad_shape = conventions.bad_index = OnError::aborts;
}

constexpr auto process_faults = std::to_array<Plant>({
    {"segfault", "multiply", segfault},
    {"endless-loop", "multiply", endless_loop},
    {"flood", "multiply", flood},
    {"wears-out", "add", wears_out},
    {"stray-write", "sum", stray_write},
    {"markup-in-message", "multiply", markup_in_message},
    {"aborts", "add", asserts_on_bad_shapes},
    {"aborts-as-declared", "", asserts_on_bad_shapes, declare_aborts},
    {"refuses-every-where", "where",
     [](Site& s) {
       if (s.step.op == Op::where) throw std::runtime_error("not implemented");
     }},
    {"refuses-backward", "backward",
     [](Site& s) {
       if (s.step.op == Op::backward) throw std::runtime_error("not implemented");
     }},
    {"none", ""},
});

std::unique_ptr<Adapter> make_adapter() {
  std::vector<Plant> plants = all_faults();
  plants.insert(plants.end(), process_faults.begin(), process_faults.end());
  const char* name = std::getenv("TENSORCHECK_PLANT");
  const auto plant = std::ranges::find(plants, name == nullptr ? "" : name, &Plant::name);
  if (plant == plants.end()) throw InputError("TENSORCHECK_PLANT names no planted fault");
  auto backend = std::make_unique<PlantedBackend>(*plant);
  backend->declaration().name = "planted";
  return backend;
}

}  // namespace
}  // namespace tensorcheck::planted

int main(int argc, char** argv) {
  return tensorcheck::serve(tensorcheck::planted::make_adapter, argc, argv);
}
