// The transport of docs/reference/protocol.md: frames of a 4-byte little-endian length and a
// payload.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tensorcheck::protocol {

inline constexpr int version = 1;
inline constexpr int request_descriptor = 3;
inline constexpr int reply_descriptor = 4;
inline constexpr std::uint32_t max_frame_bytes = 1280U << 20U;

/// Whether this process was started to answer a runner.
bool is_worker();

void append_frame(std::string& stream, std::string_view payload);

/// Blocks until it is all written, or the other side has gone.
void send_frame(int descriptor, std::string_view payload);

class FrameReader {
 public:
  /// Reads once. False at the end of the stream.
  bool fill(int descriptor);

  /// The next whole payload, valid until the next `fill`. Throws an InputError if it is too long.
  std::optional<std::string_view> next();

  [[nodiscard]] bool inside_a_frame() const { return start_ < end_; }

 private:
  std::string buffer_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
};

bool send_descriptor(int socket, int descriptor);
std::optional<int> receive_descriptor(int socket);

}  // namespace tensorcheck::protocol
