// Where the hooks of all processes send their lines.
#pragma once

#include <list>

#include <tensorcheck/shape.hpp>

#include "adapters/protocol/process.hpp"

namespace tensorcheck::training::watch {

using OnLine = std::function<void(Index process, std::string_view line)>;

/// A socket that leaves no file behind, and accepts only this user's processes.
class Inbox {
 public:
  /// Throws an InputError.
  Inbox();

  /// The abstract address, without its leading zero byte.
  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] int descriptor() const { return socket_.get(); }

  /// Waits until a line comes, one of `others` can be read, or the time is up.
  void wait(std::initializer_list<const Descriptor*> others,
            std::chrono::milliseconds patience) const;
  /// Reads one chunk from each sender. False if none had sent anything.
  bool read(const OnLine& on_line);

 private:
  struct Sender {
    Descriptor socket;
    Index number = 0;
    std::string line;
  };

  std::string address_;
  Descriptor socket_;
  std::list<Sender> senders_;
  Index processes_ = 0;
  std::vector<char> chunk_ = std::vector<char>(1 << 16);
};

}  // namespace tensorcheck::training::watch
