// A service's membership in a cluster that `weft mgmtd` manages. Link with -lweft.
// A program written against it keeps working with every later libweft.so.1. Names in `detail` are not part of
// it.
#pragma once

#include <weft/cluster/abi.h>
#include <weft/rpc/encoding.hpp>

#include <functional>

namespace weft::inline v1::cluster {

/// A later release may add states.
enum class Status : std::uint8_t {
  heartbeat_connecting,  ///< This primary has not heard from it yet.
  heartbeat_connected,
  heartbeat_failed,  ///< It has been silent for the heartbeat timeout, or has left.
  disabled,
  primary_mgmtd,
};

using Tags = std::map<std::string, std::string>;

struct Node {
  std::uint32_t id = 0;
  std::string type;
  Status status = Status::heartbeat_connecting;
  std::string hostname;
  std::uint32_t pid = 0;
  Tags tags;
  std::int64_t last_heartbeat = 0;   ///< Milliseconds since 1970, or 0 if this primary has had none.
  std::uint64_t config_version = 0;  ///< That it has accepted.
  std::string release;

  auto fields() {
    return std::tie(id, type, status, hostname, pid, tags, last_heartbeat, config_version, release);
  }
};

/// For all nodes of one type. Weft does not look at the text.
struct Config {
  std::uint64_t version = 0;  ///< Counts from 1.
  std::string text;

  auto fields() { return std::tie(version, text); }
};

struct Contact {
  bool is_in_contact = false;
  std::string cause;  ///< Of a loss, for people.

  auto fields() { return std::tie(is_in_contact, cause); }
};

struct MemberOptions {
  std::vector<std::string> servers = {};  ///< Any of the daemons, such as "tcp://head:7000".
  std::uint32_t id = 0;                   ///< From 1.
  std::string type = {};                  ///< Up to 32 letters, digits and underscores. Case does not matter.
  std::string hostname = {};              ///< If empty, this host's.
  std::string release = {};               ///< If empty, Weft's.
  std::string key_file = {};              ///< If empty, that of WEFT_KEY_FILE.
  std::uint32_t join_timeout_ms = 30'000;

  auto fields() { return std::tie(servers, id, type, hostname, release, key_file, join_timeout_ms); }
};

/// Each is optional. They run one at a time: first inside join(), and then on the member's thread. No
/// heartbeat is sent meanwhile, so be quick. They must not throw, nor destroy the member.
struct Events {
  /// The type's configuration, at first and whenever it changes. Return false to have it offered again with
  /// the next heartbeat; until it is accepted, the daemon shows the old version.
  std::function<bool(const Config&)> on_config = {};
  /// All nodes by id, at first and whenever anything but a heartbeat's time has changed.
  std::function<void(const std::vector<Node>&)> on_nodes = {};
  /// Contact is lost when no heartbeat has been accepted for three quarters of the daemon's timeout, so
  /// before others are told that this node has failed; and when the node is disabled. The member keeps
  /// trying, and says when it is back.
  std::function<void(const Contact&)> on_contact = {};
};

/// Sends heartbeats for one node, to whichever daemon is the primary. Destroying it tells the daemon that the
/// node has left, if that takes under a second. A forked child must leave it alone.
class Member {
 public:
  /// Returns when the first heartbeat has been accepted. If the time runs out first, the error is
  /// `unreachable` with no primary, and `busy` if the node is disabled or another process holds its id. After
  /// a crash, the id is held until the heartbeat timeout.
  static Result<Member> join(const MemberOptions& options, Events events = {}) {
    const unsigned wanted = (events.on_config ? WEFT_MEMBER_CONFIG : 0) |
                            (events.on_nodes ? WEFT_MEMBER_NODES : 0) |
                            (events.on_contact ? WEFT_MEMBER_CONTACT : 0);
    auto kept = std::make_shared<Events>(std::move(events));
    const std::string given = rpc::detail::encode(options);
    weft_member* handle = nullptr;
    if (const int code = weft_member_join(given.data(), given.size(), wanted, tell, kept.get(), &handle))
      return detail::last_error(code);
    return Member(Handle(handle, {std::move(kept)}));
  }

 private:
  struct Leave {
    void operator()(weft_member* handle) const noexcept { weft_member_leave(handle); }
    std::shared_ptr<Events> events;  // So that they outlive the thread.
  };
  using Handle = std::unique_ptr<weft_member, Leave>;

  explicit Member(Handle handle) noexcept : handle_(std::move(handle)) {}

  static int tell(void* state, unsigned event, const void* data, std::size_t length) noexcept {
    using rpc::detail::decode;
    const Events& events = *static_cast<const Events*>(state);
    if (event == WEFT_MEMBER_CONFIG) return events.on_config(*decode<Config>(data, length)) ? 1 : 0;
    if (event == WEFT_MEMBER_NODES) events.on_nodes(*decode<std::vector<Node>>(data, length));
    if (event == WEFT_MEMBER_CONTACT) events.on_contact(*decode<Contact>(data, length));
    return 1;
  }

  Handle handle_;
};

}  // namespace weft::inline v1::cluster
