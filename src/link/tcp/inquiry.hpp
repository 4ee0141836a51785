#pragma once

#include "base/clock.hpp"
#include "base/key.hpp"
#include "base/net/socket.hpp"
#include "base/wire.hpp"

namespace weft::link::tcp {

/// Proves the key to whoever listens there, and returns their card. It blocks, for `limit` at most.
/// The code is `denied` if they hold another key.
[[nodiscard]] Result<Blob> inquire(const net::Endpoint& endpoint, const Key& key, Duration limit);

}  // namespace weft::link::tcp
