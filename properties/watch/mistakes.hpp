// The names of a watched script's mistakes: those of the diagnosis, and a few that only it can
// make.
#pragma once

#include <tensorcheck/conventions.hpp>

#include "properties/diagnosis/behaviour.hpp"
#include "properties/watch/record.hpp"

namespace tensorcheck::watch {

struct Name {
  std::string_view id;
  std::string_view does;
  std::string_view cure;
  std::string_view convention;  ///< That declares it as intended, if it has one of its own.
};

using Names = std::vector<Name>;

/// The mistake of which this is a form.
Name name_for(const diagnosis::Habit& habit);

extern const Name counted_before_shift, counted_too_many, class_weights_not_counted,
    weighed_by_place, zeroed_inside_window, zeroed_before_step, ranks_not_synchronised,
    clipped_twice, clipped_before_synchronising, parameters_moved, only_last_goes_back, left_over,
    rate_changed, clips_nothing, inverted_boundary, side_buffer_keeps_the_first, narrow_buffer,
    rows_paired, statistic_of_rows, experts_balanced, repeated_gradient;

/// What the user says is meant.
struct Intent {
  Conventions conventions;
  std::vector<std::string> mistakes;  ///< These are only noted.

  /// Takes `NAME=VALUE`. Throws an InputError.
  void declare(std::string_view setting);
};

}  // namespace tensorcheck::watch
