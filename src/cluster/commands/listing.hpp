#pragma once

#include "cluster/protocol.hpp"

// What `weft admin` shows. Each ends with a newline, and the JSON has no other.
namespace weft::management {

[[nodiscard]] std::string as_table(const std::vector<Node>& nodes);
[[nodiscard]] std::string as_json(const std::vector<Node>& nodes);
[[nodiscard]] std::string as_json(const std::string& type, const Config& config);

}  // namespace weft::management
