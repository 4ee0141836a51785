#pragma once

#include "cluster/daemon/store.hpp"

// The stored format. "format" holds its version in decimal, "nodes/ID" a NodeRecord, and "configs/TYPE" a
// Config. A record is encoded as for RPC, and followed by eight bytes of checksum over its key and that
// encoding. A record may grow at its end within one version, if an older daemon does no harm by dropping the
// new fields.
namespace weft::management {

inline constexpr std::string_view format_key = "format";
inline constexpr std::string_view format_version = "1";
inline constexpr std::string_view nodes_prefix = "nodes/";
inline constexpr std::string_view configs_prefix = "configs/";

struct NodeRecord {
  std::string type;
  bool is_disabled = false;
  Tags tags;
  Incarnation holder;  ///< The latest. Its pid is zero if there has been none.

  friend bool operator==(const NodeRecord&, const NodeRecord&) = default;
  auto fields() { return std::tie(type, is_disabled, tags, holder); }
};

[[nodiscard]] inline std::string node_key(NodeId id) {
  return std::string(nodes_prefix) + std::to_string(id);
}
[[nodiscard]] inline std::string config_key(const std::string& type) {
  return std::string(configs_prefix) + type;
}

/// FNV-1a. SQLite does not notice a changed byte in a value.
[[nodiscard]] inline std::uint64_t checksum(std::string_view key, std::string_view encoding) noexcept {
  std::uint64_t sum = 0xcbf2'9ce4'8422'2325;
  for (const std::string_view part : {key, encoding}) {
    for (const char byte : part) sum = (sum ^ static_cast<std::uint8_t>(byte)) * 0x100'0000'01b3;
  }
  return sum;
}

template <class Record>
[[nodiscard]] Change seal(std::string key, const Record& record) {
  std::string value = rpc::detail::encode(record);
  rpc::detail::put(value, checksum(key, value));
  return {std::move(key), std::move(value)};
}

template <class Record>
[[nodiscard]] std::optional<Record> unseal(std::string_view key, std::string_view value) {
  const auto sealed = rpc::detail::decode<std::pair<Record, std::uint64_t>>(value.data(), value.size());
  if (!sealed || sealed->second != checksum(key, value.substr(0, value.size() - sizeof sealed->second)))
    return std::nullopt;
  return sealed->first;
}

}  // namespace weft::management
