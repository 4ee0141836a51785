#pragma once

#include "cluster/commands/arguments.hpp"
#include "cluster/protocol.hpp"

namespace weft::management {

/// `weft agent` and `weft admin`.
[[nodiscard]] Result<> run(const AgentArguments& arguments);
[[nodiscard]] Result<> run(const AdminArguments& arguments);

}  // namespace weft::management
