#include "adapters/protocol/frames.hpp"

#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include <tensorcheck/error.hpp>

namespace tensorcheck::protocol {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr std::size_t header_bytes = sizeof(std::uint32_t);

std::uint32_t length_at(const char* header) {
  std::uint32_t length = 0;
  std::memcpy(&length, header, header_bytes);
  return length;
}

/// A one-byte message with room for one descriptor.
struct Envelope {
  Envelope() {
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    message.msg_controllen = control.size();
  }

  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{};
};

}  // namespace

bool is_worker() { return std::getenv("TENSORCHECK_PROTOCOL") != nullptr; }

void append_frame(std::string& stream, std::string_view payload) {
  const auto header =
      std::bit_cast<std::array<char, header_bytes>>(static_cast<std::uint32_t>(payload.size()));
  stream.append(header.data(), header.size()).append(payload);
}

void send_frame(int descriptor, std::string_view payload) {
  auto length = static_cast<std::uint32_t>(payload.size());
  std::array<iovec, 2> parts{
      {{&length, header_bytes}, {const_cast<char*>(payload.data()), length}}};
  while (parts[0].iov_len + parts[1].iov_len > 0) {
    ssize_t written = writev(descriptor, parts.data(), parts.size());
    if (written < 0 && errno != EINTR) return;
    for (iovec& part : parts) {
      const auto done = std::clamp<ssize_t>(written, 0, static_cast<ssize_t>(part.iov_len));
      part = {static_cast<char*>(part.iov_base) + done, part.iov_len - done};
      written -= done;
    }
  }
}

bool FrameReader::fill(int descriptor) {
  constexpr std::size_t block = 1 << 18;
  if (start_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
    end_ -= start_;
    start_ = 0;
  }
  // Room for the whole of a large frame, so that it is not moved as it grows.
  if (end_ >= header_bytes)
    buffer_.reserve(std::min(length_at(buffer_.data()), max_frame_bytes) + (2 * block));
  if (buffer_.size() < end_ + block) buffer_.resize(end_ + block);
  const ssize_t count = read(descriptor, buffer_.data() + end_, buffer_.size() - end_);
  if (count < 0) return errno == EINTR || errno == EAGAIN;
  end_ += count;
  return count > 0;
}

std::optional<std::string_view> FrameReader::next() {
  if (end_ - start_ < header_bytes) return std::nullopt;
  const std::uint32_t length = length_at(buffer_.data() + start_);
  if (length > max_frame_bytes) {
    throw InputError("a frame claims " + std::to_string(length) + " bytes, past the limit of " +
                     std::to_string(max_frame_bytes) +
                     "; each starts with its length, in 4 little-endian bytes");
  }
  if (end_ - start_ < header_bytes + length) return std::nullopt;
  const std::string_view payload(buffer_.data() + start_ + header_bytes, length);
  start_ += header_bytes + length;
  return payload;
}

bool send_descriptor(int socket, int descriptor) {
  Envelope envelope;
  cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  header->cmsg_len = CMSG_LEN(sizeof descriptor);
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  return sendmsg(socket, &envelope.message, MSG_NOSIGNAL) == 1;
}

std::optional<int> receive_descriptor(int socket) {
  Envelope envelope;
  if (recvmsg(socket, &envelope.message, 0) != 1) return std::nullopt;
  const cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  if (header == nullptr || header->cmsg_type != SCM_RIGHTS) return std::nullopt;
  int descriptor = -1;
  std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
  return descriptor;
}

}  // namespace tensorcheck::protocol
