#pragma once

#include "cluster/commands/arguments.hpp"
#include "cluster/daemon/registry.hpp"

namespace weft::management {

/// mgmtd.toml describes each.
struct DaemonOptions {
  std::string listen;
  std::string store;
  std::string advertise;
  std::string key_file;
  std::string metrics;
  NodeId node_id = 0;
  Policy policy;
  Duration lease = std::chrono::seconds(5);
  Duration liveness = rpc::Options().liveness;
};

/// From the configuration file if one is named, and then from the flags.
[[nodiscard]] Result<DaemonOptions> options_from(const DaemonArguments& arguments);

}  // namespace weft::management
