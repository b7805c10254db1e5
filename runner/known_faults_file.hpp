// Changes to a user's file of known faults. Its comments and layout stay.
#pragma once

#include <tensorcheck/declaration.hpp>

namespace tensorcheck {

/// None if there is no such file yet. Throws an InputError.
std::vector<KnownFault> entries_in(const std::filesystem::path& path);

/// The text with the records of this fault in the entry at that position.
std::string with_records(const std::string& text, std::size_t position, const KnownFault& fault);

/// In the newest format.
void write_known_faults(const std::filesystem::path& path, const std::string& text);

void append_known_faults(const std::filesystem::path& path, const std::vector<KnownFault>& faults);

}  // namespace tensorcheck
