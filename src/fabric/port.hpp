#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/function_ref.hpp"
#include "base/net/port_range.hpp"
#include "base/pinned.hpp"
#include "base/wire.hpp"

// Where two processes that have no key in common meet, to tell each other of their engines. A port's name
// says where it listens, and holds a secret that both sides prove. The calls block, and need no engine.
namespace weft::fabric {

/// Asked every few milliseconds of a wait, which its error ends.
using Patience = FunctionRef<Result<>()>;

class Port : Pinned {
 public:
  static constexpr std::size_t longest_name = 255;

  /// With no range, only this host can reach it.
  [[nodiscard]] static Result<std::unique_ptr<Port>> open(std::optional<net::PortRange> on_network);
  virtual ~Port() = default;

  [[nodiscard]] virtual const std::string& name() const noexcept = 0;
  /// The socket of the caller whose turn it is. It may have given up. One thread at a time.
  [[nodiscard]] virtual Result<Fd> accept(Patience patience) = 0;
};

/// Waits until the port accepts. The code is `invalid` if that is no port's name, and `unreachable` if the
/// port is not open, or is closed meanwhile.
[[nodiscard]] Result<Fd> call_port(std::string_view name, Patience patience);

/// Asks `patience`, and then waits those few milliseconds at most for something to read.
[[nodiscard]] Result<> pause_for(int socket, Patience patience);

/// Sends `ours` over a stream socket, whose other end does the same, and returns theirs. It reads no further.
[[nodiscard]] Result<Blob> swap_over(int socket, Bytes ours, Patience patience);

}  // namespace weft::fabric
