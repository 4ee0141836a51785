#include "link/verbs/iwarp.hpp"

#include <ifaddrs.h>
#include <linux/if_packet.h>

#include <algorithm>

namespace weft::link::verbs {
namespace {

constexpr int milliseconds_to_resolve = 5000;
// The connection manager picks a free port by its own books, and the card may then find that TCP has it.
constexpr int most_ports_tried = 64;

sockaddr* as_any(sockaddr_in6& address) noexcept { return reinterpret_cast<sockaddr*>(&address); }

// An iWARP port's GID begins with the hardware address of its network interface.
std::optional<sockaddr_in6> ip_address_of(const ibv_gid& gid) {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return std::nullopt;
  const auto owned = own(first, ::freeifaddrs);
  std::vector<std::string_view> names;
  std::optional<sockaddr_in6> found;
  // The hardware addresses come first in the list.
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr) continue;
    const auto* bytes = reinterpret_cast<const std::byte*>(entry->ifa_addr);
    const int family = entry->ifa_addr->sa_family;
    if (family == AF_PACKET) {
      if (std::memcmp(bytes + offsetof(sockaddr_ll, sll_addr), gid.raw, 6) == 0)
        names.emplace_back(entry->ifa_name);
    } else if (std::ranges::count(names, entry->ifa_name) == 0) {
      continue;
    } else if (family == AF_INET) {
      std::memcpy(&found.emplace(), bytes, sizeof(sockaddr_in));
      break;
    } else if (family == AF_INET6 && !found) {
      const auto address = load<sockaddr_in6>(bytes);
      if (!IN6_IS_ADDR_LINKLOCAL(&address.sin6_addr)) found = address;
    }
  }
  return found;
}

}  // namespace

IwarpManager::~IwarpManager() {
  if (channel_) poller_.forget(channel_->fd);
}

Result<> IwarpManager::listen() {
  const std::string port = adapter_.port.name();
  if (calls_.create_id == nullptr)
    return fail(Errc::system, port + " is iWARP, which needs librdmacm. Install it");
  const std::optional<sockaddr_in6> address = ip_address_of(adapter_.gid.gid);
  if (!address) return fail(Errc::unreachable, "the network interface of " + port + " has no IP address");
  channel_ = own(calls_.create_event_channel(), calls_.destroy_event_channel);
  if (!channel_) return fail_call("opening the RDMA connection manager");
  make_non_blocking(channel_->fd);
  address_ = *address;
  for (int tried = 1;; ++tried) {
    Result<Owned<rdma_cm_id>> id = make_id(nullptr);
    if (!id) return Failure(id.error());
    listener_ = std::move(*id);
    if (calls_.bind(listener_.get(), as_any(address_)) == 0 && calls_.listen(listener_.get(), SOMAXCONN) == 0)
      break;
    if (errno != EADDRINUSE || tried == most_ports_tried) return fail_call("listening on " + port);
  }
  address_.sin6_port = listener_->route.addr.src_sin6.sin6_port;  // Both families have it in this place.
  return poller_.watch(channel_->fd, *this);
}

Result<Owned<rdma_cm_id>> IwarpManager::make_id(Junction* junction) {
  rdma_cm_id* id = nullptr;
  if (calls_.create_id(channel_.get(), &id, junction, RDMA_PS_TCP) != 0)
    return fail_call("making an RDMA id");
  auto owned = own(id, calls_.destroy_id);
  std::uint8_t traffic_class = adapter_.options.settings.traffic_class;
  if (traffic_class != 0 && calls_.set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &traffic_class, 1) != 0)
    return fail_call("setting WEFT_TRAFFIC_CLASS");
  return owned;
}

void IwarpManager::on_ready(int /*fd*/) {
  for (rdma_cm_event* borrowed = nullptr; calls_.get_event(channel_.get(), &borrowed) == 0;) {
    const rdma_cm_event event = *borrowed;
    const bool is_call = event.event == RDMA_CM_EVENT_CONNECT_REQUEST;
    const rdma_conn_param& given = event.param.conn;
    const std::uint64_t token = is_call && given.private_data_len >= sizeof token
                                    ? load<std::uint64_t>(static_cast<const std::byte*>(given.private_data))
                                    : 0;
    calls_.ack_event(borrowed);  // Destroying its id would wait for this.
    if (is_call) {
      on_call(own(event.id, calls_.destroy_id), token);
    } else if (auto* junction = static_cast<Junction*>(event.id->context)) {
      if (Result<> advanced = junction->advance(event.event, event.status); !advanced)
        junction->host_.on_trouble(advanced.error());
    }
  }
}

// Only a peer that has proved its key knows a token.
void IwarpManager::on_call(Owned<rdma_cm_id> caller, std::uint64_t token) {
  const auto found = junctions_.find(token);
  if (found == junctions_.end() || found->second->id_) {
    calls_.reject(caller.get(), nullptr, 0);
  } else if (Result<> accepted = found->second->accept(std::move(caller)); !accepted) {
    found->second->host_.on_trouble(accepted.error());
  }
}

IwarpManager::Junction::Junction(IwarpManager& manager, Host& host, const ibv_qp& pair, const Limits& agreed)
    : manager_(manager), host_(host), pair_number_(pair.qp_num), read_depth_(agreed.read_depth) {
  manager_.junctions_[token_] = this;
}

rdma_conn_param IwarpManager::Junction::parameters() const noexcept {
  return {.private_data = their_token_ ? &*their_token_ : nullptr,
          .private_data_len = static_cast<std::uint8_t>(their_token_ ? sizeof *their_token_ : 0),
          .responder_resources = read_depth_,
          .initiator_depth = read_depth_,
          .qp_num = pair_number_};
}

Result<> IwarpManager::Junction::call(const Invitation& theirs) {
  if (theirs.listener.sin6_family != manager_.address_.sin6_family)
    return fail(Errc::unreachable, "the two ports have different versions of IP");
  their_token_ = theirs.token;
  their_listener_ = theirs.listener;
  return call_from_new_port();
}

Result<> IwarpManager::Junction::call_from_new_port() {
  Result<Owned<rdma_cm_id>> id = manager_.make_id(this);
  if (!id) return Failure(id.error());
  id_ = std::move(*id);
  ++ports_tried_;
  sockaddr_in6 from = manager_.address_;
  from.sin6_port = 0;
  if (manager_.calls_.resolve_address(id_.get(), as_any(from), as_any(their_listener_),
                                      milliseconds_to_resolve) == 0)
    return {};
  return fail_call("resolving the peer's address");
}

Result<> IwarpManager::Junction::accept(Owned<rdma_cm_id> caller) {
  id_ = std::move(caller);
  id_->context = this;
  rdma_conn_param wanted = parameters();
  return manager_.calls_.accept(id_.get(), &wanted) == 0 ? Result<>()
                                                         : fail_call("accepting the peer's call");
}

Result<> IwarpManager::Junction::advance(rdma_cm_event_type event, int status) {
  const Calls::Manager& calls = manager_.calls_;
  rdma_conn_param wanted = parameters();
  switch (event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
      return calls.resolve_route(id_.get(), milliseconds_to_resolve) == 0 ? Result<>()
                                                                          : fail_call("finding a route");
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
      if (calls.connect(id_.get(), &wanted) == 0) return {};
      if ((errno == EADDRINUSE || errno == EADDRNOTAVAIL) && ports_tried_ < most_ports_tried)
        return call_from_new_port();
      return fail_call("calling the peer's port");
    case RDMA_CM_EVENT_ESTABLISHED:
      if (their_token_) host_.on_joined();
      return {};
    case RDMA_CM_EVENT_TIMEWAIT_EXIT:
    case RDMA_CM_EVENT_ADDR_CHANGE:
      return {};
    case RDMA_CM_EVENT_DISCONNECTED:
      return fail(Errc::peer_failed, "the iWARP connection was closed");
    default:
      return fail_call("connecting to the peer's port", status < -1 ? status : ECONNREFUSED);
  }
}

}  // namespace weft::link::verbs
