#include "training/watch/hooks/inbox.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>
#include <random>

#include <tensorcheck/error.hpp>

#include "adapters/protocol/linux.hpp"

namespace tensorcheck::training::watch {

Inbox::Inbox()
    : address_(fmt::format("tensorcheck-{}-{:x}", getpid(), std::random_device()())),
      socket_(os::listen_at(address_)) {
  if (socket_.get() < 0)
    throw InputError(fmt::format("cannot listen for the hooks: {}", std::strerror(errno)));
}

void Inbox::wait(std::initializer_list<const Descriptor*> others,
                 std::chrono::milliseconds patience) const {
  std::vector<pollfd> all{{socket_.get(), POLLIN}};
  for (const Descriptor* other : others) all.push_back({other->get(), POLLIN});
  for (const Sender& sender : senders_) all.push_back({sender.socket.get(), POLLIN});
  poll(all.data(), all.size(), static_cast<int>(patience.count()));
}

bool Inbox::read(const OnLine& on_line) {
  for (int got = 0; (got = os::accept_from_own_user(socket_.get())) >= 0;)
    senders_.push_back({Descriptor(got), processes_++});
  bool has_read = false;
  senders_.remove_if([&](Sender& sender) {
    const ssize_t count = recv(sender.socket.get(), chunk_.data(), chunk_.size(), MSG_DONTWAIT);
    if (count <= 0) return count == 0 || errno != EAGAIN;
    has_read = true;
    std::string_view bytes(chunk_.data(), count);
    for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;) {
      on_line(sender.number, std::exchange(sender.line, "").append(bytes.substr(0, end)));
      bytes.remove_prefix(end + 1);
    }
    sender.line += bytes;
    return false;
  });
  return has_read;
}

}  // namespace tensorcheck::training::watch
