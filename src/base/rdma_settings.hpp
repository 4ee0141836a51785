#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft {

/// What a user or a site says about RDMA adapters. settings.cpp has the help for each.
struct RdmaSettings {
  struct Device {
    std::string name;
    std::optional<std::uint8_t> port;
  };

  std::vector<Device> devices;  ///< Empty allows all.
  std::optional<std::uint32_t> mtu;
  std::uint8_t service_level = 0;
  std::uint8_t traffic_class = 0;
  std::optional<std::uint16_t> partition_key;
  std::optional<std::uint8_t> gid_index;
  std::uint8_t ack_timeout = 16;
  std::uint8_t retry_count = 6;
};

}  // namespace weft
