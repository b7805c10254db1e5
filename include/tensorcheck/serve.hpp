#pragma once

#include <functional>
#include <memory>

#include <tensorcheck/adapter.hpp>

namespace tensorcheck {

struct ServeOptions {
  /// Whether a fresh worker may be a fork of the process as it is at the call. That is quick, and
  /// safe unless the library has started threads or opened a device by then.
  bool forks = true;
};

/// The whole of an adapter's `main`: answers the runner until it hangs up. Started by hand with a
/// case file as its argument, it runs that case in this process instead, as a debugger needs.
int serve(Adapter& adapter, int argc, char** argv, ServeOptions options = {});

/// The same, and an exception from `make` reaches the user as the reason why it cannot start.
int serve(const std::function<std::unique_ptr<Adapter>()>& make, int argc, char** argv,
          ServeOptions options = {});

/// The device that the user asked for: `cpu`, unless `--device` says otherwise.
std::string requested_device();

}  // namespace tensorcheck
