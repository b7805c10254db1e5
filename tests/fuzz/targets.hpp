// What the fuzzers call. Each ends well or with a clear refusal, whatever the bytes are.
#pragma once

#include <string_view>

namespace tensorcheck::fuzz {

/// Reads them as a case file, writes it and reads it back, and evaluates it if it is small.
void case_reader(std::string_view bytes);

/// Decodes them as each message that a worker may send.
void reply_decoder(std::string_view bytes);

}  // namespace tensorcheck::fuzz
