#include "runner/watch/inbox.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>
#include <random>

#include <tensorcheck/error.hpp>

namespace tensorcheck::watch {

Inbox::Inbox()
    : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)),
      address_(fmt::format("tensorcheck-{}-{:x}", getpid(), std::random_device()())) {
  sockaddr_un place{.sun_family = AF_UNIX};
  std::ranges::copy(address_, &place.sun_path[1]);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + address_.size());
  if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&place), size) != 0 ||
      listen(socket_.get(), SOMAXCONN) != 0)
    throw InputError(fmt::format("cannot listen for the hooks: {}", std::strerror(errno)));
}

void Inbox::wait(std::initializer_list<const Descriptor*> others,
                 std::chrono::milliseconds patience) const {
  std::vector<pollfd> all{{socket_.get(), POLLIN}};
  for (const Descriptor* other : others) all.push_back({other->get(), POLLIN});
  for (const Sender& sender : senders_) all.push_back({sender.socket.get(), POLLIN});
  poll(all.data(), all.size(), static_cast<int>(patience.count()));
}

void Inbox::accept_senders() {
  for (int got = 0; (got = accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    Descriptor connection(got);
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(got, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid())
      senders_.push_back({std::move(connection), processes_++});
  }
}

bool Inbox::read(const OnLine& on_line) {
  accept_senders();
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

}  // namespace tensorcheck::watch
