#pragma once

#include <cstdint>

namespace weft::net {

/// Where a process may listen. By default the kernel chooses.
struct PortRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
};

}  // namespace weft::net
