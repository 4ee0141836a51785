#pragma once

#include <tuple>

#include "base/clock.hpp"
#include "base/key.hpp"
#include "base/net/socket.hpp"

namespace weft::launch {

struct Guest {
  int host = 0;
  std::string name;

  static auto fields(auto& self) { return std::tie(self.host, self.name); }
};

/// All that an agent needs to find the launcher. It comes as one line on the agent's standard input,
/// because anyone may read a command line.
struct Invitation {
  /// Fails with a message for the user if another version of Weft wrote it.
  [[nodiscard]] static Result<Invitation> parse(std::string_view line);
  [[nodiscard]] std::string to_line() const;

  Key key{};
  std::vector<net::Endpoint> launcher;
  Duration patience{};
  /// The host that it is for. srun gives one to several, and each finds itself by its name in Slurm.
  std::vector<Guest> guests;

  static auto fields(auto& self) { return std::tie(self.key, self.launcher, self.patience, self.guests); }
};

/// The ranks' key is derived on each host, so that it never crosses the network.
[[nodiscard]] Key job_key_from(const Key& launch_key);

}  // namespace weft::launch
