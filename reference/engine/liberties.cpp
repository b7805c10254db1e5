// Which liberties a library has at a step. core/liberties.hpp says what each one is.

#include <tensorcheck/engine.hpp>

#include "reference/ops/entry.hpp"

namespace tensorcheck {
namespace {

bool adds_constant_zero(const Step& step) {
  const auto is_zero = [](const Arg& arg) { return arg.is_scalar() && arg.scalar == 0; };
  const Algebra algebra = traits_of(step.op).algebra;
  return family_of(step.op) == Family::elementwise &&
         ((algebra == Algebra::sum && std::ranges::any_of(step.args, is_zero)) ||
          (algebra == Algebra::difference && is_zero(step.args[1])));
}

}  // namespace

Liberties liberties_of(const Step& step, Surroundings within, const Conventions& conventions) {
  const bool is_ours = within.contains(Within::formula);
  const bool is_open = within.contains(Within::open_formula);
  const bool is_fused = within.contains(Within::kernel);
  const bool has_fast_math = conventions.reassociation == Reassociation::allowed;
  const bool regroups = has_fast_math && within.contains(Within::compiled);
  const bool drops_steps =
      (regroups && !is_ours && (is_write(step) || family_of(step.op) == Family::elementwise)) ||
      (has_fast_math && step.hints.contains("compile") && adds_constant_zero(step));

  Liberties liberties;
  liberties.insert_if(step.lazy || is_ours || is_open || within.contains(Within::fusion),
                      Liberty::unrounded);
  liberties.insert_if(is_open, Liberty::own_formula);
  liberties.insert_if(is_fused, Liberty::fused_backward);
  liberties.insert_if(is_fused || regroups, Liberty::running_sum);
  liberties.insert_if(regroups, Liberty::reassociation);
  liberties.insert_if(drops_steps, Liberty::signless_zero);
  liberties.insert_if(within.contains(Within::transform), Liberty::path_order);
  return liberties;
}

}  // namespace tensorcheck
