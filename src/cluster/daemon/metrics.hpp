#pragma once

#include <weft/rpc/server.hpp>

#include "cluster/daemon/office.hpp"

namespace weft::management {

/// In Prometheus's text format. Only a primary has those of the nodes.
[[nodiscard]] std::string metrics_of(const rpc::Server& server, Office& office);

}  // namespace weft::management
