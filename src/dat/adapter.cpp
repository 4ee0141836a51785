#include "dat/adapter.hpp"

#include "base/net/interfaces.hpp"
#include "dat/calls.hpp"
#include "dat/events.hpp"
#include "dat/limits.hpp"
#include "fabric/side_door.hpp"

// libdat2 exports it for providers, in no header. Given our handle, it finds the program's.
extern "C" DAT_RETURN dats_get_ia_handle(DAT_IA_HANDLE handle, DAT_IA_HANDLE* other);

namespace weft::dat {
namespace {

constexpr std::uint32_t largest_mtu = 4096;

// Each before those that it uses.
constexpr std::array order_of_freeing{
    DAT_HANDLE_TYPE_PSP, DAT_HANDLE_TYPE_RSP, DAT_HANDLE_TYPE_CR,  DAT_HANDLE_TYPE_EP,  DAT_HANDLE_TYPE_SRQ,
    DAT_HANDLE_TYPE_RMR, DAT_HANDLE_TYPE_LMR, DAT_HANDLE_TYPE_EVD, DAT_HANDLE_TYPE_CNO, DAT_HANDLE_TYPE_PZ};

// Programs pass an address around as 16 bytes, so it is IPv4 unless dat.conf says otherwise.
Result<net::Endpoint> own_host(const Station& station, const std::string& configured) {
  if (!configured.empty()) {
    return net::parse_ip(configured).map_error([](const Error& why) {
      return Error{why.code, "the adapter's parameter in dat.conf: " + why.message};
    });
  }
  const Result<net::Interfaces> interfaces = fabric::host_interfaces(station.proxy);
  if (!interfaces) return Failure(interfaces.error());
  for (const net::Endpoint& host : net::own_endpoints(0, *interfaces)) {
    if (host.version == 4 && host.ip[0] != 127) return host;
  }
  return net::parse_ip("127.0.0.1");
}

DAT_RETURN failure_to_open(const Error& why) {
  Log().error("the uDAPL adapter cannot be opened: " + why.message);
  return why.code == Errc::invalid ? error(DAT_INVALID_PARAMETER)
                                   : error(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_DEVICE);
}

void set_text(std::span<char> field, std::string_view text) {
  field[text.copy(field.data(), field.size() - 1)] = '\0';
}

void describe(Adapter& adapter, DAT_IA_ATTR& attributes) {
  attributes = {.ia_address_ptr = adapter.address.pointer(),
                .max_eps = most_objects,
                .max_dto_per_ep = longest_queue,
                .max_rdma_read_per_ep_in = longest_queue,
                .max_rdma_read_per_ep_out = longest_queue,
                .max_evds = most_objects,
                .max_evd_qlen = longest_queue,
                .max_iov_segments_per_dto = most_segments,
                .max_lmrs = most_objects,
                .max_lmr_block_size = UINT32_MAX,
                .max_lmr_virtual_address = UINTPTR_MAX,
                .max_pzs = most_objects,
                .max_message_size = largest_transfer,
                .max_rdma_size = largest_transfer,
                .max_rmrs = most_objects,
                .max_rmr_target_address = UINTPTR_MAX,
                .max_srqs = most_objects,
                .max_ep_per_srq = most_objects,
                .max_recv_per_srq = longest_queue,
                .max_iov_segments_per_rdma_read = most_segments,
                .max_iov_segments_per_rdma_write = most_segments,
                .max_rdma_read_in = longest_queue,
                .max_rdma_read_out = longest_queue,
                .max_rdma_read_per_ep_in_guaranteed = DAT_TRUE,
                .max_rdma_read_per_ep_out_guaranteed = DAT_TRUE,
                .zb_supported = DAT_TRUE,
                .extension_supported = DAT_EXTENSION_IB,
                .extension_version = DAT_IB_EXTENSION_VERSION};
  set_text(attributes.adapter_name, adapter.provider.device_name);
  set_text(attributes.vendor_name, "Weft");
}

void describe_provider(Adapter& adapter, DAT_PROVIDER_ATTR* attributes) {
  // A member is const, so the record cannot be assigned.
  DAT_PROVIDER_ATTR& made = *new (attributes) DAT_PROVIDER_ATTR{
      .provider_version_major = WEFT_VERSION_MAJOR,
      .provider_version_minor = WEFT_VERSION_MINOR,
      .dapl_version_major = DAT_VERSION_MAJOR,
      .dapl_version_minor = DAT_VERSION_MINOR,
      .lmr_mem_types_supported = DAT_MEM_TYPE_LMR,
      .iov_ownership_on_return = DAT_IOV_CONSUMER,
      .dat_qos_supported = DAT_QOS_BEST_EFFORT,
      .completion_flags_supported =
          static_cast<DAT_COMPLETION_FLAGS>(DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_BARRIER_FENCE_FLAG),
      // It is safe, but libdat2 finds the provider again by this, and Debian's asks only for unsafe ones.
      .is_thread_safe = DAT_THREADSAFE,
      .max_private_data_size = most_private_data,
      .ep_creator = DAT_PSP_CREATES_EP_NEVER,
      .pz_support = DAT_PZ_UNIQUE,
      .optimal_buffer_alignment = cache_line,
      .evd_stream_merging_supported = {},
      .srq_supported = DAT_TRUE,
      .srq_watermarks_supported = 0x001,  // The low one.
      .srq_ep_pz_difference_supported = DAT_TRUE,
      .srq_info_supported = 0x11,  // Both counts.
      .ep_recv_info_supported = 0x11,
      .rmr_scope_supported = DAT_RMR_SCOPE_PZ,
      .num_provider_specific_attr = static_cast<DAT_COUNT>(adapter.named_attributes.size()),
      .provider_specific_attr = adapter.named_attributes.data()};
  set_text(made.provider_name, "weft");
  for (const auto& row : made.evd_stream_merging_supported) {
    for (const DAT_BOOLEAN& may_merge : row) const_cast<DAT_BOOLEAN&>(may_merge) = DAT_TRUE;
  }
}

void query_adapter(Adapter& adapter, DAT_EVD_HANDLE* async_events, DAT_IA_ATTR_MASK mask,
                   DAT_IA_ATTR* attributes, DAT_PROVIDER_ATTR_MASK provider_mask,
                   DAT_PROVIDER_ATTR* provider_attributes) {
  require_argument(mask == 0 || attributes != nullptr, 4);
  require_argument(provider_mask == 0 || provider_attributes != nullptr, 6);
  give(async_events, handle_of(adapter.async_events));
  if (mask != 0) describe(adapter, *attributes);
  if (provider_mask != 0) describe_provider(adapter, provider_attributes);
}

DAT_RETURN close_adapter(DAT_IA_HANDLE handle, DAT_CLOSE_FLAGS flags) noexcept {
  return guarded([&] {
    const std::shared_ptr<Adapter> adapter = share(object_of<Adapter>(handle));
    require_argument(flags == DAT_CLOSE_ABRUPT_FLAG || flags == DAT_CLOSE_GRACEFUL_FLAG, 2);
    std::shared_ptr<Station> outlives_entry;
    Entry entry = adapter->station.engine.enter();
    require(!is_in_agent() && (flags == DAT_CLOSE_ABRUPT_FLAG || !adapter->has_objects()), DAT_INVALID_STATE,
            DAT_INVALID_STATE_IA_IN_USE);
    outlives_entry = adapter->shut(entry);
  });
}

void create_zone(Adapter& adapter, DAT_PZ_HANDLE* created) {
  require_argument(created != nullptr, 2);
  *created = adapter.make<Zone>().handle();
}

void query_zone(Zone& zone, DAT_PZ_PARAM_MASK /*mask*/, DAT_PZ_PARAM* parameters) {
  require_argument(parameters != nullptr, 3);
  parameters->ia_handle = zone.adapter().public_handle();
}

Object& any_object_of(DAT_HANDLE handle) {
  Object* object = static_cast<Handle*>(handle)->object;
  require(object != nullptr, DAT_INVALID_HANDLE, DAT_INVALID_HANDLE1);
  return *object;
}

DAT_RETURN set_context(DAT_HANDLE handle, DAT_CONTEXT context) noexcept {
  return guarded([&] { any_object_of(handle).consumer_context = context; });
}

DAT_RETURN get_context(DAT_HANDLE handle, DAT_CONTEXT* context) noexcept {
  return guarded([&] {
    require_argument(context != nullptr, 2);
    *context = any_object_of(handle).consumer_context;
  });
}

DAT_RETURN get_type(DAT_HANDLE handle, DAT_HANDLE_TYPE* type) noexcept {
  return guarded([&] {
    require_argument(type != nullptr, 2);
    *type = any_object_of(handle).type;
  });
}

}  // namespace

HostAddress::HostAddress(const net::Endpoint& host) noexcept : host_(host) {
  if (host.version == 6) {
    storage_.sin6_family = AF_INET6;
    std::memcpy(&storage_.sin6_addr, host.ip.data(), sizeof storage_.sin6_addr);
  } else {
    store(reinterpret_cast<std::byte*>(&storage_),
          sockaddr_in{.sin_family = AF_INET, .sin_addr = load<in_addr>(bytes_of(host.ip).data())});
  }
}

std::string HostAddress::text() const {
  const std::string with_port = net::describe(host_);
  return with_port.substr(0, with_port.rfind(':'));
}

Adapter::Adapter(std::shared_ptr<Station> its_station, const DAT_PROVIDER& its_provider,
                 const net::Endpoint& host)
    : Typed(*its_station, its_provider),
      provider(its_provider),
      address(host),
      mtu_text(std::to_string(station.settings.rdma.mtu.value_or(largest_mtu))),
      named_attributes{{DAT_IB_ATTR_IMMED_DATA, "TRUE"},   {DAT_IB_ATTR_FETCH_AND_ADD, "TRUE"},
                       {DAT_IB_ATTR_CMP_AND_SWAP, "TRUE"}, {DAT_IB_ATTR_UD, "FALSE"},
                       {"DAT_IB_RDMA_READ", "TRUE"},       {"DAT_IB_TRANSPORT_MTU", mtu_text.c_str()}},
      station_share_(std::move(its_station)) {}

void Adapter::free(Entry& entry, Object& object) {
  const auto owned = objects_.extract(&object);
  object.close(entry);
  object.revoke();
}

bool Adapter::has_objects() const noexcept {
  return std::ranges::any_of(objects_, [&](const auto& owned) {
    return owned.first->type != DAT_HANDLE_TYPE_CR && owned.first != async_events.get();
  });
}

std::shared_ptr<Station> Adapter::shut(Entry& entry) {
  for (const DAT_HANDLE_TYPE next : order_of_freeing) {
    std::vector<std::shared_ptr<Object>> doomed;
    for (const auto& [object, owned] : objects_) {
      if (object->type == next) doomed.push_back(owned);
    }
    for (const std::shared_ptr<Object>& object : doomed) free(entry, *object);
  }
  revoke();
  async_events.reset();
  self.reset();
  return std::move(station_share_);
}

DAT_IA_HANDLE Adapter::public_handle() const noexcept {
  DAT_IA_HANDLE theirs = DAT_HANDLE_NULL;
  ::dats_get_ia_handle(handle(), &theirs);
  return theirs;
}

void Adapter::post_async_event(DAT_EVENT_NUMBER number, const Object& subject, DAT_COUNT reason) const {
  if (async_events)
    async_events->post(number).event_data.asynch_error_event_data = {subject.handle(), reason};
}

DAT_RETURN open_adapter(const DAT_PROVIDER& provider, const std::string& address, DAT_COUNT queue_length,
                        DAT_EVD_HANDLE* async_events, DAT_IA_HANDLE* opened) noexcept {
  return guarded([&]() -> DAT_RETURN {
    require_argument(queue_length >= 0 && queue_length <= longest_queue, 2);
    require_argument(async_events != nullptr, 3);
    const Result<std::shared_ptr<Station>> station = Station::open();
    if (!station) return failure_to_open(station.error());
    const Result<net::Endpoint> host = own_host(**station, address);
    if (!host) return failure_to_open(host.error());

    const Entry entry = (*station)->engine.enter();
    const auto adapter = std::make_shared<Adapter>(*station, provider, *host);
    if (*async_events == DAT_HANDLE_NULL) {
      adapter->async_events = share(adapter->make<Dispatcher>(queue_length, DAT_EVD_ASYNC_FLAG));
      *async_events = adapter->async_events->handle();
    } else if (*async_events == DAT_EVD_ASYNC_EXISTS || *async_events == DAT_EVD_OUT_OF_SCOPE) {
      *async_events = DAT_EVD_OUT_OF_SCOPE;
    } else {
      adapter->async_events =
          use_dispatcher(*adapter, *async_events, DAT_EVD_ASYNC_FLAG, DAT_INVALID_HANDLE_EVD_ASYNC);
    }
    adapter->self = adapter;
    *opened = adapter->handle();
    return DAT_SUCCESS;
  });
}

void add_adapter_calls(DAT_PROVIDER& table) {
  table.ia_query_func = call<query_adapter>;
  table.ia_close_func = close_adapter;
  table.set_consumer_context_func = set_context;
  table.get_consumer_context_func = get_context;
  table.get_handle_type_func = get_type;
  table.pz_create_func = call<create_zone>;
  table.pz_query_func = call<query_zone>;
  table.pz_free_func = call<free_unused<Zone, DAT_INVALID_STATE_PZ_IN_USE>>;
}

}  // namespace weft::dat
