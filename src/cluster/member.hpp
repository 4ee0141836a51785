#pragma once

#include <memory>
#include <string>
#include <tl/expected.hpp>

#include "base/pinned.hpp"

namespace weft::management {

/// One node's heartbeats. It stands between code on the public API and code on the core, so it names the
/// types of neither.
class Membership : Pinned {
 public:
  struct Listener {
    unsigned events;
    int (*callback)(void* state, unsigned event, const void* data, std::size_t length);
    void* state;
  };
  struct Trouble {
    int code;  ///< The ABI's.
    std::string message;
  };

  /// `options` are encoded MemberOptions.
  [[nodiscard]] static tl::expected<std::unique_ptr<Membership>, Trouble> join(std::string_view options,
                                                                               Listener listener);
  virtual ~Membership() = default;

  /// Sends heartbeats until dismiss(), and then says goodbye.
  virtual void run() = 0;
  /// For any thread.
  virtual void dismiss() = 0;
};

}  // namespace weft::management
