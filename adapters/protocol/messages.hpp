// The messages of docs/reference/protocol.md. Every decoder throws an InputError that says what is
// wrong.
#pragma once

#include <tensorcheck/adapter.hpp>

namespace tensorcheck::protocol {

/// A worker's first message.
struct Greeting {
  Declaration declaration;
  bool binary = false;
  bool forks = false;
  bool raw_values = false;  ///< In JSON, the values of a long tensor may follow as bytes.
};

std::string encode_greeting(const Greeting& greeting);
std::string encode_failure_to_start(std::string_view cause);
Greeting decode_greeting(std::string_view payload);

std::string encode_run(const Case& content, bool binary, bool raw_values = false);
Observation decode_observation(const Case& content, std::string_view payload);

std::string encode_reproduce(const Reproduction& reproduction);
/// Throws Unsupported if the adapter writes no such program.
std::string decode_source(std::string_view payload);

/// The worker's side: the reply to any request.
std::string answer(Adapter& adapter, std::string_view request);

/// The reply as indented JSON.
std::string describe(const Case& content, const Observation& observation);

}  // namespace tensorcheck::protocol
