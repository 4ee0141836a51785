#pragma once

#include "base/settings.hpp"
#include "base/wire.hpp"
#include "link/verbs/verbs_link.hpp"

// What a client and its proxy tell each other. A record starts with its size, and new fields go at its end.
namespace weft::fabric::proxy {

/// The capability record of either side. One that ends before a field lacks that ability.
struct Abilities {
  /// With no MTU given, the port's active one is safe to use.
  bool follows_port_mtu = true;
};

/// What the first clients and proxies took an unset MTU to be.
inline constexpr std::uint32_t cautious_mtu = 2048;

/// The MTU to make a client's verbs link with, which caps it by the port's. Nothing means the port's own.
[[nodiscard]] std::optional<std::uint32_t> mtu_for(std::optional<std::uint32_t> given,
                                                   const Abilities& client, const Abilities& proxy) noexcept;

/// What a client asks for. It concerns that client alone.
struct Wishes {
  [[nodiscard]] static Wishes of(const Settings& settings, bool has_launcher);

  std::vector<std::string> links;  ///< As in WEFT_LINKS.
  /// Only its settings, inline size and depths travel.
  link::verbs::Options verbs;
  Duration host_timeout = std::chrono::seconds(15);
  bool has_launcher = false;
  std::string door;  ///< A URL to listen at, unless empty.
  Abilities abilities;
};

/// Of verbs and tcp, those that such a list names, or both if it names neither.
[[nodiscard]] std::vector<std::string> host_links_among(const std::vector<std::string>& links);

struct ClientStatus {
  struct Traffic {
    std::string link;
    std::uint64_t connections = 0;  ///< Open now.
    std::uint64_t sent = 0;         ///< In bytes, with Weft's own headers.
    std::uint64_t received = 0;
  };

  std::int32_t pid = 0;
  std::uint32_t user = 0;
  std::string program;
  std::vector<Traffic> traffic;
  /// As in effect, with the one port and no blank MTU or GID index. Nothing if the client has no verbs link.
  std::optional<link::verbs::Options> verbs;
};

void encode(const Abilities& abilities, WireWriter& out);
[[nodiscard]] Abilities decode_abilities(WireReader& in);

[[nodiscard]] Blob encode(const Wishes& wishes);
[[nodiscard]] Result<Wishes> decode_wishes(WireReader& in);

[[nodiscard]] Blob encode(const ClientStatus& status);
[[nodiscard]] Result<ClientStatus> decode_status(Bytes bytes);

}  // namespace weft::fabric::proxy
