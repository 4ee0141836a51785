#pragma once

#include "base/clock.hpp"
#include "base/key.hpp"
#include "base/wire.hpp"
#include "link/tcp/socket.hpp"

namespace weft::link::tcp {

/// Proves the key to whoever listens there, and returns their card. It blocks, for `limit` at most.
/// The code is `denied` if they hold another key.
[[nodiscard]] Result<Blob> inquire(const Endpoint& endpoint, const Key& key, Duration limit);

}  // namespace weft::link::tcp
