// Follows one rank's gradient buffer through a window.
#pragma once

#include "training/watch/buffer/samples.hpp"

namespace tensorcheck::training::watch {

struct BackwardCall {
  const Event* event;
  Factor factor;  ///< By which the buffer was rescaled after it, up to the point of `settled`.
};

/// It points into its record.
struct Trace {
  std::vector<BackwardCall> kept;          ///< The backward calls whose gradients reach the step,
  std::vector<const Event*> lost;          ///< and those that were zeroed before it,
  const Event* zeroing = nullptr;          ///< by this, or else just before this.
  const Event* partial_zeroing = nullptr;  ///< Of some parameters, between two like calls.
  bool has_leftover = false;               ///< From the window before.

  const Event* settled = nullptr;  ///< The first clip after the last backward call, or the step.
  Sum sum;                         ///< What this rank has put into the buffer by then.
  std::optional<Factor> late;      ///< From there to the step. Nothing if it is no rescaling.

  const Event* early_clip = nullptr;  ///< One that a backward call adds to.
  const Event* second_clip = nullptr;
};

/// `left` is what the step before left in the buffer.
Trace trace_of(const Record& record, const Samples& left);

}  // namespace tensorcheck::training::watch
