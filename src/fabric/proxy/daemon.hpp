#pragma once

#include <sys/types.h>

#include "base/pinned.hpp"
#include "fabric/proxy/records.hpp"

namespace weft::fabric::proxy {

struct DaemonOptions {
  std::string path;
  /// Its members are admitted, besides our own user and root.
  std::optional<gid_t> group;
  /// The links, devices and ports that clients may have, and the MTU, partition key and GID index for one
  /// that names none.
  Settings settings;
  const link::verbs::Calls* calls = nullptr;  ///< The system's, unless given.
  Abilities abilities;
};

/// `weft proxy`. It serves each call to its socket on a thread of its own.
class Daemon : Pinned {
 public:
  /// A socket that a killed proxy has left is replaced, and any other file is not.
  [[nodiscard]] static Result<std::unique_ptr<Daemon>> start(DaemonOptions options);
  /// Removes the socket, hangs up on every caller, and waits for their threads.
  virtual ~Daemon() = default;
};

}  // namespace weft::fabric::proxy
