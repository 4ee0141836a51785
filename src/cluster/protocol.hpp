#pragma once

#include <weft/cluster.hpp>
#include <weft/rpc/method.hpp>

#include "base/clock.hpp"

// What the management daemon is asked, and answers. This layer is written on the public RPC API, like any
// user's service, so its Result and Error are the public ones and it cannot include base/error.hpp.
namespace weft::management {

using cluster::Config;
using cluster::Node;
using cluster::Status;
using cluster::Tags;
using NodeId = std::uint32_t;

inline constexpr std::string_view daemon_type = "MGMTD";
inline constexpr std::size_t largest_config = 512 << 10;

[[nodiscard]] inline Instant now() noexcept { return std::chrono::steady_clock::now(); }
[[nodiscard]] inline Error problem(Errc code, std::string message) {
  return {code, any_peer, std::move(message)};
}

enum class Verdict : std::uint8_t {
  done,
  not_primary,  ///< Nothing has changed. The remark is the primary's address, if that is known.
  refused,      ///< Nothing has changed, and asking again will not help.
  postponed,    ///< Nothing has changed, but asking again may help.
  uncertain,    ///< The store has not said whether it has taken the change.
};

struct Ruling {
  Verdict verdict = Verdict::done;
  std::string remark;

  [[nodiscard]] bool is_done() const noexcept { return verdict == Verdict::done; }
  auto fields() { return std::tie(verdict, remark); }
};

template <class T>
struct Answer {
  Ruling ruling;
  T value{};

  auto fields() { return std::tie(ruling, value); }
};

/// How far somebody has followed the list of nodes.
struct Mark {
  std::uint64_t reign = 0;  ///< Random, for each time that a daemon becomes the primary.
  std::uint64_t version = 0;

  friend bool operator==(const Mark&, const Mark&) = default;
};

struct News {
  Mark mark;
  bool is_whole = false;  ///< Otherwise these are the nodes that have changed, and none has been removed.
  std::vector<Node> nodes;

  auto fields() { return std::tie(mark, is_whole, nodes); }
};

/// The process that acts as a node.
struct Incarnation {
  std::uint64_t token = 0;  ///< Random, and zero if there is no such process.
  std::string hostname;
  std::uint32_t pid = 0;
  std::string release;
  std::string daemon_address;  ///< Empty unless it is a management daemon.

  friend bool operator==(const Incarnation&, const Incarnation&) = default;
  auto fields() { return std::tie(token, hostname, pid, release, daemon_address); }
};

struct Heartbeat {
  NodeId id = 0;  ///< A daemon may leave it to the primary.
  std::string type;
  Incarnation sender;
  std::optional<std::uint64_t> config_version;  ///< Absent if it takes no configuration.
  std::optional<Mark> mark;                     ///< Absent if it does not watch the nodes.

  auto fields() { return std::tie(id, type, sender, config_version, mark); }
};

struct Rhythm {
  Duration interval = std::chrono::seconds(1);
  Duration timeout = std::chrono::seconds(10);
};

struct Echo {
  Rhythm rhythm;
  std::optional<Config> config;
  std::optional<News> news;

  auto fields() { return std::tie(rhythm, config, news); }
};

/// For the orders that name a node. Each looks only at what it needs.
struct NodeOrder {
  NodeId id = 0;
  std::string type;
  Tags tags;

  auto fields() { return std::tie(id, type, tags); }
};

struct ConfigOrder {
  std::string type;
  std::string text;

  auto fields() { return std::tie(type, text); }
};

template <class Request, class Value>
using Question = rpc::Method<Request, Answer<Value>>;
/// A change. Its answer comes once it is stored, and holds a new configuration's version.
template <class Request>
using Order = Question<Request, std::uint64_t>;

// These may be repeated.
inline constexpr Question<rpc::Nothing, rpc::Nothing> find_primary{"mgmtd.find-primary"};
inline constexpr Question<Heartbeat, Echo> heartbeat{"mgmtd.heartbeat"};
inline constexpr Question<Mark, News> list_nodes{"mgmtd.list-nodes"};
inline constexpr Question<std::string, Config> get_config{"mgmtd.get-config"};

inline constexpr Order<Heartbeat> leave{"mgmtd.leave"};
inline constexpr Order<NodeOrder> register_node{"mgmtd.register-node"};
inline constexpr Order<NodeOrder> unregister_node{"mgmtd.unregister-node"};
inline constexpr Order<NodeOrder> enable_node{"mgmtd.enable-node"};
inline constexpr Order<NodeOrder> disable_node{"mgmtd.disable-node"};
inline constexpr Order<NodeOrder> set_tags{"mgmtd.set-tags"};
inline constexpr Order<ConfigOrder> set_config{"mgmtd.set-config"};

/// This process, with a new token.
[[nodiscard]] Incarnation incarnate();
[[nodiscard]] std::uint64_t random_token();
[[nodiscard]] std::string_view name_of(Status status) noexcept;
/// As types are kept.
[[nodiscard]] std::string in_capitals(std::string text);
/// With an escape for each control character, backslash and byte that is not UTF-8, so that it stays text.
[[nodiscard]] std::string printable(std::string_view text);

}  // namespace weft::management
