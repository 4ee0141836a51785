#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace weft::launch {

struct Host {
  std::string name;
  /// How many ranks it takes in one turn. Nothing if it was named just once, with no number.
  std::optional<int> slots;

  friend bool operator==(const Host&, const Host&) = default;
};

/// Each host once, in the order of their first mention. The slots of repeated hosts have been added up.
using HostList = std::vector<Host>;

/// Such as "a:2,b,[fd00::1]:4".
[[nodiscard]] Result<HostList> parse_host_list(std::string_view text);

/// The text of a host file, in Hydra's spelling or in Open MPI's. An error names the line.
[[nodiscard]] Result<HostList> parse_host_file(std::string_view text);
[[nodiscard]] Result<HostList> read_host_file(const std::string& path);

/// Names of hosts are the same in either case.
[[nodiscard]] std::string folded(std::string_view name);

}  // namespace weft::launch
