#include "ofi/info.hpp"

#include <strings.h>

#include <cstdlib>

namespace weft::ofi {
namespace {

constexpr std::uint64_t kinds = FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC;
constexpr std::uint64_t message_directions = FI_SEND | FI_RECV;
constexpr std::uint64_t access_directions = FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
constexpr std::uint64_t transmit_caps =
    kinds | FI_SEND | FI_READ | FI_WRITE | FI_NAMED_RX_CTX | FI_TRIGGER | FI_FENCE;
constexpr std::uint64_t receive_caps = kinds | FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE | FI_DIRECTED_RECV |
                                       FI_MULTI_RECV | FI_SOURCE | FI_SOURCE_ERR | FI_RMA_EVENT | FI_TRIGGER;
constexpr std::uint64_t domain_caps = FI_LOCAL_COMM | FI_REMOTE_COMM | FI_SHARED_AV;
constexpr std::uint64_t all_caps = transmit_caps | receive_caps | domain_caps;
constexpr std::uint64_t caps_at_no_cost = domain_caps | FI_TRIGGER | FI_FENCE | FI_MULTI_RECV;

constexpr std::uint64_t usual_orders =
    FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_WAW | FI_ORDER_SAS | FI_ORDER_RMA_RAR | FI_ORDER_RMA_RAW |
    FI_ORDER_RMA_WAW | FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW;
constexpr std::uint64_t default_transmit_flags = FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE |
                                                 FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE |
                                                 FI_MATCH_COMPLETE;
constexpr std::uint64_t default_receive_flags = FI_COMPLETION | FI_MULTI_RECV;

constexpr std::uint32_t protocol = 1U << 31 | 0x57'45'46;  // The top bit says that it is a provider's own.
constexpr std::uint64_t any_tag_format = 0xAAAA'AAAA'AAAA'AAAA;
// libfabric's utility providers set this when they look for one to stand on. They would come first in its
// answer, and only be slower.
constexpr std::uint64_t asked_by_a_layer = 1ULL << 59;

template <class T>
T* allocate(std::size_t size = sizeof(T) + 128) {
  void* memory = std::calloc(1, size);
  if (memory == nullptr) throw std::bad_alloc();
  return static_cast<T*>(memory);
}

char* copy_of_name() {
  return static_cast<char*>(
      std::memcpy(allocate<char>(provider_name.size() + 1), provider_name.data(), provider_name.size()));
}

void set_address(void*& address, std::size_t& size, const Name& name, std::uint32_t format) {
  const Blob bytes = socket_address(name, format);
  address = std::memcpy(allocate<std::byte>(sizeof(sockaddr_in6)), bytes.data(), bytes.size());
  size = bytes.size();
}

template <class T>
T or_else(T asked, std::type_identity_t<T> usual) noexcept {
  return asked != T{} ? asked : usual;
}

/// A caller's hints, with zeros for the parts that it has left out.
struct Wishes {
  Wishes(std::uint32_t api_version, const fi_info* hints) : version(api_version) {
    if (hints == nullptr) return;
    info = *hints;
    if (info.tx_attr != nullptr) transmit = *info.tx_attr;
    if (info.rx_attr != nullptr) receive = *info.rx_attr;
    if (info.ep_attr != nullptr) endpoint = *info.ep_attr;
    if (info.fabric_attr != nullptr) fabric = *info.fabric_attr;
    if (info.domain_attr == nullptr) return;
    domain = *info.domain_attr;
    const std::size_t known = version >= FI_VERSION(2, 0)    ? offsetof(added::DomainTail, max_cntr_value)
                              : version >= FI_VERSION(1, 20) ? offsetof(added::DomainTail, max_group_id)
                                                             : 0;
    std::memcpy(&tail, reinterpret_cast<const std::byte*>(info.domain_attr) + added::DomainTail::offset,
                known);
  }

  [[nodiscard]] std::uint64_t caps() const noexcept {
    return info.caps | transmit.caps | receive.caps | domain.caps;
  }
  [[nodiscard]] std::uint64_t orders() const noexcept { return transmit.msg_order | receive.msg_order; }

  std::uint32_t version;
  fi_info info{};
  fi_tx_attr transmit{};
  fi_rx_attr receive{};
  fi_ep_attr endpoint{};
  fi_domain_attr domain{};
  added::DomainTail tail{};
  fi_fabric_attr fabric{};
};

std::uint64_t caps_for(const Wishes& wishes) noexcept {
  std::uint64_t caps = wishes.caps() | caps_at_no_cost;
  // That one turns completions into errors, which nobody expects who has not asked.
  if (wishes.info.caps == 0) return caps | (all_caps & ~FI_SOURCE_ERR);
  if ((caps & (FI_MSG | FI_TAGGED)) != 0 && (caps & message_directions) == 0) caps |= message_directions;
  if ((caps & (FI_RMA | FI_ATOMIC)) != 0 && (caps & access_directions) == 0) caps |= access_directions;
  return (caps & FI_SOURCE_ERR) != 0 ? caps | FI_SOURCE : caps;
}

int memory_mode_for(const Wishes& wishes) noexcept {
  const int old_modes = wishes.domain.mr_mode & (FI_MR_BASIC | FI_MR_SCALABLE);
  if (old_modes == FI_MR_BASIC || old_modes == FI_MR_SCALABLE) return old_modes;
  return wishes.version < FI_VERSION(1, 5) ? FI_MR_SCALABLE : 0;
}

std::size_t contexts_for(std::size_t asked) noexcept {
  return asked == FI_SHARED_CONTEXT ? asked : std::clamp<std::size_t>(asked, 1, limits::contexts);
}

void describe_domain(fi_domain_attr& domain, const Wishes& wishes) {
  const fi_domain_attr& asked = wishes.domain;
  domain = {.domain = asked.domain,
            .name = copy_of_name(),
            .threading = or_else(asked.threading, FI_THREAD_SAFE),
            .control_progress = or_else(asked.control_progress, FI_PROGRESS_AUTO),
            .data_progress = or_else(asked.data_progress, FI_PROGRESS_AUTO),
            .resource_mgmt = or_else(asked.resource_mgmt, FI_RM_ENABLED),
            .av_type = asked.av_type,
            .mr_mode = memory_mode_for(wishes),
            .mr_key_size = sizeof(std::uint64_t),
            .cq_data_size = sizeof(std::uint64_t),
            .cq_cnt = limits::objects,
            .ep_cnt = limits::objects,
            .tx_ctx_cnt = limits::objects,
            .rx_ctx_cnt = limits::objects,
            .max_ep_tx_ctx = limits::contexts,
            .max_ep_rx_ctx = limits::contexts,
            .max_ep_stx_ctx = limits::objects,
            .max_ep_srx_ctx = limits::objects,
            .cntr_cnt = limits::objects,
            .mr_iov_limit = 1,
            .caps = domain_caps,
            .max_err_data = limits::private_data,
            .mr_cnt = limits::objects,
            .tclass = asked.tclass};
  store(reinterpret_cast<std::byte*>(&domain) + added::DomainTail::offset,
        added::DomainTail{.max_cntr_value = UINT64_MAX, .max_err_cntr_value = UINT64_MAX});
}

// As near to the wishes as can be.
Info describe(fi_ep_type type, const Wishes& wishes, const Name& source,
              const std::optional<Name>& destination) {
  Info info(allocate<fi_info>());
  info->caps = caps_for(wishes);
  // No mode is needed. But a program that names the prefix mode may insist on it, and gets an empty prefix.
  // One that names every mode is only asking what we need.
  info->mode = wishes.info.mode != UINT64_MAX ? wishes.info.mode & FI_MSG_PREFIX : 0;
  info->handle = wishes.info.handle;
  const bool is_ipv6 = source.version == 6 || wishes.info.addr_format == FI_SOCKADDR_IN6;
  info->addr_format = is_ipv6 ? FI_SOCKADDR_IN6 : FI_SOCKADDR_IN;
  set_address(info->src_addr, info->src_addrlen, source, info->addr_format);
  if (destination) set_address(info->dest_addr, info->dest_addrlen, *destination, info->addr_format);

  const std::uint64_t orders = usual_orders | (wishes.orders() & orders_between_kinds);
  *(info->tx_attr = allocate<fi_tx_attr>()) = {.caps = info->caps & transmit_caps,
                                               .mode = info->mode,
                                               .op_flags = wishes.transmit.op_flags & default_transmit_flags,
                                               .msg_order = orders,
                                               .inject_size = limits::inject_size,
                                               .size = queue_size_for(wishes.transmit.size),
                                               .iov_limit = limits::vector_parts,
                                               .rma_iov_limit = 1,
                                               .tclass = wishes.transmit.tclass};
  *(info->rx_attr = allocate<fi_rx_attr>()) = {.caps = info->caps & receive_caps,
                                               .mode = info->mode,
                                               .op_flags = wishes.receive.op_flags & default_receive_flags,
                                               .msg_order = orders,
                                               .size = queue_size_for(wishes.receive.size),
                                               .iov_limit = limits::vector_parts};
  const std::size_t longest = type == FI_EP_DGRAM ? limits::datagram_size : limits::message_size;
  *(info->ep_attr = allocate<fi_ep_attr>()) = {
      .type = type,
      .protocol = protocol,
      .protocol_version = 1,
      .max_msg_size = longest,
      .max_order_raw_size = longest,
      .max_order_war_size = longest,
      .max_order_waw_size = longest,
      .mem_tag_format = or_else(wishes.endpoint.mem_tag_format, any_tag_format),
      .tx_ctx_cnt = contexts_for(wishes.endpoint.tx_ctx_cnt),
      .rx_ctx_cnt = contexts_for(wishes.endpoint.rx_ctx_cnt)};
  describe_domain(*(info->domain_attr = allocate<fi_domain_attr>()), wishes);
  info->fabric_attr = allocate<fi_fabric_attr>();
  *info->fabric_attr = {.fabric = wishes.fabric.fabric, .name = copy_of_name()};
  return info;
}

template <class Attributes, class... Field>
bool reaches(const Attributes& given, const Attributes& asked, Field Attributes::*... fields) noexcept {
  return ((given.*fields >= asked.*fields) && ...);
}

bool satisfies(const fi_info& info, const Wishes& wishes) noexcept {
  using Transmit = fi_tx_attr;
  using Endpoint = fi_ep_attr;
  using Domain = fi_domain_attr;
  return reaches(*info.tx_attr, wishes.transmit, &Transmit::inject_size, &Transmit::size,
                 &Transmit::iov_limit, &Transmit::rma_iov_limit) &&
         reaches(*info.rx_attr, wishes.receive, &fi_rx_attr::size, &fi_rx_attr::iov_limit) &&
         reaches(*info.ep_attr, wishes.endpoint, &Endpoint::protocol_version, &Endpoint::max_msg_size,
                 &Endpoint::max_order_raw_size, &Endpoint::max_order_war_size, &Endpoint::max_order_waw_size,
                 &Endpoint::tx_ctx_cnt, &Endpoint::rx_ctx_cnt, &Endpoint::auth_key_size) &&
         reaches(*info.domain_attr, wishes.domain, &Domain::mr_key_size, &Domain::cq_data_size,
                 &Domain::cq_cnt, &Domain::ep_cnt, &Domain::tx_ctx_cnt, &Domain::rx_ctx_cnt,
                 &Domain::max_ep_tx_ctx, &Domain::max_ep_rx_ctx, &Domain::max_ep_stx_ctx,
                 &Domain::max_ep_srx_ctx, &Domain::cntr_cnt, &Domain::mr_iov_limit, &Domain::auth_key_size,
                 &Domain::max_err_data, &Domain::mr_cnt);
}

// What does not depend on the type of endpoint.
bool can_be_met(const Wishes& wishes) noexcept {
  const auto is_ours = [](const char* name) {
    return name == nullptr || ::strncasecmp(name, provider_name.data(), provider_name.size() + 1) == 0;
  };
  const std::uint32_t format = wishes.info.addr_format;
  return is_ours(wishes.fabric.name) && is_ours(wishes.domain.name) &&
         (format <= FI_SOCKADDR_IN6 || format == added::any_ip_format) && (wishes.caps() & ~all_caps) == 0 &&
         (wishes.orders() & ~(usual_orders | orders_between_kinds)) == 0 &&
         (wishes.transmit.comp_order | wishes.receive.comp_order) == 0 &&
         (wishes.transmit.op_flags & ~default_transmit_flags) == 0 &&
         (wishes.receive.op_flags & ~default_receive_flags) == 0 &&
         or_else(wishes.endpoint.protocol, protocol) == protocol && wishes.tail.max_ep_auth_key == 0 &&
         wishes.tail.max_group_id == 0;
}

const char* own_host(int version) noexcept { return version == 6 ? "::1" : "127.0.0.1"; }

struct Ends {
  Name source;
  std::optional<Name> destination;
};

std::optional<Ends> find_ends(const char* node, const char* service, std::uint64_t flags,
                              const fi_info& hints) {
  std::optional<Name> source = name_at(hints.src_addr, hints.src_addrlen);
  std::optional<Name> destination = name_at(hints.dest_addr, hints.dest_addrlen);
  if ((hints.src_addr != nullptr && !source) || (hints.dest_addr != nullptr && !destination))
    return std::nullopt;
  int version = version_of(hints.addr_format);
  if (node != nullptr || service != nullptr) {
    const bool is_source = (flags & FI_SOURCE) != 0;
    if (const auto& other = is_source ? destination : source; other && version == 0) version = other->version;
    if (node == nullptr && !is_source) node = own_host(version);
    const std::optional<Name> found = look_up(node, service, version, (flags & FI_NUMERICHOST) != 0);
    if (!found) return std::nullopt;
    (is_source ? source : destination) = found;
  }
  if (!source) {
    if (version == 0) version = destination ? destination->version : usual_version();
    source = Name{.version = static_cast<std::uint16_t>(version)};
  }
  const bool fits_format =
      version != 4 || (source->version == 4 && (!destination || destination->version == 4));
  return fits_format && is_on_this_host(*source) ? std::optional(Ends{*source, destination}) : std::nullopt;
}

}  // namespace

void FreeInfo::operator()(fi_info* first) const noexcept {
  while (fi_info* info = first) {
    first = info->next;
    if (info->domain_attr != nullptr) std::free(info->domain_attr->name);
    if (info->fabric_attr != nullptr) {
      std::free(info->fabric_attr->name);
      std::free(info->fabric_attr->prov_name);
    }
    for (void* part :
         std::initializer_list<void*>{info->src_addr, info->dest_addr, info->tx_attr, info->rx_attr,
                                      info->ep_attr, info->domain_attr, info->fabric_attr, info})
      std::free(part);
  }
}

int get_info(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
             const fi_info* hints, fi_info** answer) noexcept try {
  const Wishes wishes(version, hints);
  if ((flags & asked_by_a_layer) != 0 || !can_be_met(wishes)) return -FI_ENODATA;
  const std::optional<Ends> ends = find_ends(node, service, flags, wishes.info);
  if (!ends) return -FI_ENODATA;
  Info list;
  for (const fi_ep_type type : {FI_EP_DGRAM, FI_EP_MSG, FI_EP_RDM}) {
    if (or_else(wishes.endpoint.type, type) != type) continue;
    Info info = describe(type, wishes, ends->source, ends->destination);
    if (!satisfies(*info, wishes)) continue;
    info->next = list.release();
    list = std::move(info);
  }
  *answer = list.release();
  return *answer != nullptr ? 0 : -FI_ENODATA;
} catch (const std::bad_alloc&) {
  return -FI_ENOMEM;
}

Info describe_connection(std::uint32_t version, const fi_info& like, const Name& source,
                         const std::optional<Name>& destination) {
  Info info = describe(FI_EP_MSG, Wishes(version, &like), source, destination);
  info->fabric_attr->prov_name = copy_of_name();
  info->fabric_attr->prov_version = FI_VERSION(WEFT_MAJOR, WEFT_MINOR);
  info->fabric_attr->api_version = version;
  return info;
}

}  // namespace weft::ofi
