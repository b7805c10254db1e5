// Follows one rank's gradient buffer through a window.
#pragma once

#include "training/watch/buffer/samples.hpp"

namespace tensorcheck::training::watch {

struct BackwardCall {
  const Event* event;
  Factor factor;  ///< By how much the buffer was rescaled between this call and `Trace::settled`.
};

/// What happened to the buffer. It points into the record, which must outlive it.
struct Trace {
  std::vector<BackwardCall> kept;  ///< The backward calls whose gradients reach the step.
  std::vector<const Event*> lost;  ///< Those whose gradients were zeroed before it.
  const Event* zeroing = nullptr;  ///< The event that zeroed them, or else the next one after that.
  /// Zeroes only some parameters, between two calls from the same lines.
  const Event* partial_zeroing = nullptr;
  bool has_leftover = false;  ///< Some gradient is left from the window before.

  /// Where the sum must be complete: the first clip after the last backward call, or else the step.
  const Event* settled = nullptr;
  Sum sum;  ///< What this rank has put into the buffer by then.
  /// The factor applied from there to the step. Nothing if the change is no rescaling.
  std::optional<Factor> late;

  const Event* early_clip = nullptr;  ///< A clip after which a backward call adds more.
  const Event* second_clip = nullptr;
};

/// `left` is what the step before left in the buffer.
Trace trace_of(const Record& record, const Samples& left);

}  // namespace tensorcheck::training::watch
