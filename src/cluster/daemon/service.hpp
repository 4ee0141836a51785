#pragma once

#include <weft/rpc/server.hpp>

#include "cluster/daemon/office.hpp"

namespace weft::management {

/// Gives the server every method of protocol.hpp. The office must outlive its calls.
[[nodiscard]] Result<> serve_management(const rpc::Server& server, Office& office);

}  // namespace weft::management
