#include "dat/endpoint.hpp"

#include "dat/calls.hpp"

namespace weft::dat {
namespace {

constexpr DAT_COUNT usual_depth = 1024;
constexpr DAT_EP_ATTR usual_attributes{.service_type = DAT_SERVICE_TYPE_RC,
                                       .max_message_size = largest_transfer,
                                       .max_rdma_size = largest_transfer,
                                       .max_recv_dtos = usual_depth,
                                       .max_request_dtos = usual_depth,
                                       .max_recv_iov = most_segments,
                                       .max_request_iov = most_segments,
                                       .max_rdma_read_in = usual_depth,
                                       .max_rdma_read_out = usual_depth,
                                       .srq_soft_hw = DAT_HW_DEFAULT,
                                       .max_rdma_read_iov = most_segments,
                                       .max_rdma_write_iov = most_segments};

// Takes the fields that the mask names, or none. `position` is the argument to blame for a bad attribute.
void configure(Endpoint& endpoint, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM& wanted, int position) {
  DAT_EP_ATTR attributes = endpoint.attributes;
  const auto take = [&](DAT_EP_PARAM_MASK bit, auto DAT_EP_ATTR::* field) {
    if ((mask & bit) != 0) attributes.*field = wanted.ep_attr.*field;
  };
  const auto take_count = [&](DAT_EP_PARAM_MASK bit, DAT_COUNT DAT_EP_ATTR::* field, DAT_COUNT most) {
    take(bit, field);
    require_argument(attributes.*field >= 0 && attributes.*field <= most, position);
  };
  take(DAT_EP_FIELD_EP_ATTR_SERVICE_TYPE, &DAT_EP_ATTR::service_type);
  require(attributes.service_type == DAT_SERVICE_TYPE_RC, DAT_MODEL_NOT_SUPPORTED);
  take(DAT_EP_FIELD_EP_ATTR_MAX_MESSAGE_SIZE, &DAT_EP_ATTR::max_message_size);
  take(DAT_EP_FIELD_EP_ATTR_MAX_RDMA_SIZE, &DAT_EP_ATTR::max_rdma_size);
  take(DAT_EP_FIELD_EP_ATTR_QOS, &DAT_EP_ATTR::qos);
  take(DAT_EP_FIELD_EP_ATTR_RECV_COMPLETION_FLAGS, &DAT_EP_ATTR::recv_completion_flags);
  take(DAT_EP_FIELD_EP_ATTR_REQUEST_COMPLETION_FLAGS, &DAT_EP_ATTR::request_completion_flags);
  take(DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_IOV, &DAT_EP_ATTR::max_rdma_read_iov);
  take(DAT_EP_FIELD_EP_ATTR_MAX_RDMA_WRITE_IOV, &DAT_EP_ATTR::max_rdma_write_iov);
  take_count(DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, &DAT_EP_ATTR::max_recv_dtos, longest_queue);
  take_count(DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS, &DAT_EP_ATTR::max_request_dtos, longest_queue);
  take_count(DAT_EP_FIELD_EP_ATTR_MAX_RECV_IOV, &DAT_EP_ATTR::max_recv_iov, most_segments);
  take_count(DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_IOV, &DAT_EP_ATTR::max_request_iov, most_segments);
  take_count(DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_IN, &DAT_EP_ATTR::max_rdma_read_in, longest_queue);
  take_count(DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_OUT, &DAT_EP_ATTR::max_rdma_read_out, longest_queue);

  const auto events = [&](DAT_EP_PARAM_MASK bit, const std::shared_ptr<Dispatcher>& now,
                          DAT_EVD_HANDLE handle, DAT_EVD_FLAGS stream, DAT_RETURN_SUBTYPE role) {
    return (mask & bit) != 0 ? use_dispatcher(endpoint, handle, stream, role) : now;
  };
  auto receive_events = events(DAT_EP_FIELD_RECV_EVD_HANDLE, endpoint.receive_events, wanted.recv_evd_handle,
                               DAT_EVD_DTO_FLAG, DAT_INVALID_HANDLE_EVD_RECV);
  auto request_events = events(DAT_EP_FIELD_REQUEST_EVD_HANDLE, endpoint.request_events,
                               wanted.request_evd_handle, DAT_EVD_DTO_FLAG, DAT_INVALID_HANDLE_EVD_REQUEST);
  auto connection_events =
      events(DAT_EP_FIELD_CONNECT_EVD_HANDLE, endpoint.connection_events, wanted.connect_evd_handle,
             DAT_EVD_CONNECTION_FLAG, DAT_INVALID_HANDLE_EVD_CONN);
  require(receive_events || (!endpoint.shared_queue && endpoint.own_receives.count() == 0),
          DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_RECV);
  if ((mask & DAT_EP_FIELD_PZ_HANDLE) != 0)
    endpoint.zone = wanted.pz_handle != DAT_HANDLE_NULL ? use<Zone>(endpoint, wanted.pz_handle) : nullptr;
  endpoint.attributes = attributes;
  endpoint.receive_events = std::move(receive_events);
  endpoint.request_events = std::move(request_events);
  endpoint.connection_events = std::move(connection_events);
}

void make_endpoint(Adapter& adapter, const DAT_EP_PARAM& wanted, int position, DAT_EP_HANDLE* created) {
  require_argument(created != nullptr, position + 1);
  const auto endpoint = std::make_shared<Endpoint>(
      adapter, wanted.srq_handle != DAT_HANDLE_NULL ? use<SharedQueue>(adapter, wanted.srq_handle) : nullptr);
  endpoint->attributes = usual_attributes;
  configure(*endpoint, DAT_EP_FIELD_ALL, wanted, position);
  adapter.adopt(endpoint);
  *created = endpoint->handle();
}

void create(Adapter& adapter, DAT_PZ_HANDLE zone, DAT_EVD_HANDLE receive_events,
            DAT_EVD_HANDLE request_events, DAT_EVD_HANDLE connection_events, const DAT_EP_ATTR* attributes,
            DAT_EP_HANDLE* created) {
  make_endpoint(adapter,
                {.pz_handle = zone,
                 .recv_evd_handle = receive_events,
                 .request_evd_handle = request_events,
                 .connect_evd_handle = connection_events,
                 .ep_attr = attributes != nullptr ? *attributes : usual_attributes},
                6, created);
}

void create_sharing(Adapter& adapter, DAT_PZ_HANDLE zone, DAT_EVD_HANDLE receive_events,
                    DAT_EVD_HANDLE request_events, DAT_EVD_HANDLE connection_events, DAT_SRQ_HANDLE queue,
                    const DAT_EP_ATTR* attributes, DAT_EP_HANDLE* created) {
  make_endpoint(adapter,
                {.pz_handle = zone,
                 .recv_evd_handle = receive_events,
                 .request_evd_handle = request_events,
                 .connect_evd_handle = connection_events,
                 .srq_handle = object_of<SharedQueue>(queue).handle(),
                 .ep_attr = attributes != nullptr ? *attributes : usual_attributes},
                7, created);
}

void modify(Endpoint& endpoint, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM* wanted) {
  constexpr DAT_EP_PARAM_MASK changeable = DAT_EP_FIELD_PZ_HANDLE | DAT_EP_FIELD_RECV_EVD_HANDLE |
                                           DAT_EP_FIELD_REQUEST_EVD_HANDLE | DAT_EP_FIELD_CONNECT_EVD_HANDLE |
                                           DAT_EP_FIELD_EP_ATTR_ALL;
  require_argument((mask & ~changeable) == 0, 2);
  require_argument(wanted != nullptr, 3);
  if (endpoint.connection) endpoint.refuse_in_this_state();
  configure(endpoint, mask, *wanted, 3);
}

void query(Endpoint& endpoint, DAT_EP_PARAM_MASK /*mask*/, DAT_EP_PARAM* parameters) {
  require_argument(parameters != nullptr, 3);
  Connection* connection = endpoint.connection.get();
  *parameters = {.ia_handle = endpoint.adapter().public_handle(),
                 .ep_state = endpoint.state,
                 .local_ia_address_ptr = endpoint.adapter().address.pointer(),
                 .local_port_qual = connection != nullptr ? connection->own_qualifier : 0,
                 .remote_ia_address_ptr = connection != nullptr ? connection->far_host.pointer() : nullptr,
                 .remote_port_qual = connection != nullptr ? connection->far_qualifier : 0,
                 .pz_handle = handle_of(endpoint.zone),
                 .recv_evd_handle = handle_of(endpoint.receive_events),
                 .request_evd_handle = handle_of(endpoint.request_events),
                 .connect_evd_handle = handle_of(endpoint.connection_events),
                 .srq_handle = handle_of(endpoint.shared_queue),
                 .ep_attr = endpoint.attributes};
}

void get_status(Endpoint& endpoint, DAT_EP_STATE* state, DAT_BOOLEAN* receives_are_idle,
                DAT_BOOLEAN* requests_are_idle) {
  give(state, endpoint.state);
  give(receives_are_idle, endpoint.own_receives.count() == 0 ? DAT_TRUE : DAT_FALSE);
  give(requests_are_idle, endpoint.requests.is_idle() ? DAT_TRUE : DAT_FALSE);
}

// They complete in order, so they leave no gaps and their span is their number.
void query_receives(Endpoint& endpoint, DAT_COUNT* allocated, DAT_COUNT* span) {
  const DAT_COUNT count = endpoint.shared_queue && endpoint.connection
                              ? endpoint.receives().count_matched_by(*endpoint.connection)
                              : endpoint.own_receives.count();
  give(allocated, count);
  give(span, count);
}

void set_high_watermarks(Endpoint& /*endpoint*/, DAT_COUNT soft, DAT_COUNT hard) {
  require(soft == DAT_WATERMARK_INFINITE && hard == DAT_WATERMARK_INFINITE, DAT_MODEL_NOT_SUPPORTED);
}

void connect(Endpoint& endpoint, DAT_IA_ADDRESS_PTR address, DAT_CONN_QUAL qualifier, DAT_TIMEOUT timeout,
             DAT_COUNT size, DAT_PVOID data, DAT_QOS /*quality*/, DAT_CONNECT_FLAGS flags) {
  const std::optional<net::Endpoint> host = net::endpoint_of(address);
  require(host.has_value(), DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNSUPPORTED);
  require_argument(timeout != 0, 4);
  require((flags & DAT_CONNECT_MULTIPATH_REQUIRED_FLAG) == 0, DAT_MODEL_NOT_SUPPORTED);
  endpoint.require_connectable(DAT_EP_STATE_UNCONNECTED);
  Connection::call(endpoint, *host, qualifier, timeout, private_data_of(size, data, 5));
}

void connect_alike(Endpoint& endpoint, DAT_EP_HANDLE model_handle, DAT_TIMEOUT timeout, DAT_COUNT size,
                   DAT_PVOID data, DAT_QOS /*quality*/) {
  const std::shared_ptr<Endpoint> model = use<Endpoint>(endpoint, model_handle);
  if (model->state != DAT_EP_STATE_CONNECTED) model->refuse_in_this_state();
  require_argument(timeout != 0, 3);
  endpoint.require_connectable(DAT_EP_STATE_UNCONNECTED);
  Connection::call(endpoint, model->connection->far_host.host(), model->connection->far_qualifier, timeout,
                   private_data_of(size, data, 4));
}

void disconnect(Endpoint& endpoint, DAT_CLOSE_FLAGS flags) {
  require_argument(flags == DAT_CLOSE_ABRUPT_FLAG || flags == DAT_CLOSE_GRACEFUL_FLAG, 2);
  if (!endpoint.connection) endpoint.refuse_in_this_state();
  endpoint.connection->disconnect(flags == DAT_CLOSE_GRACEFUL_FLAG);
}

void reset(Entry& entry, Endpoint& endpoint) {
  if (endpoint.state == DAT_EP_STATE_UNCONNECTED) return;
  if (endpoint.state != DAT_EP_STATE_DISCONNECTED) endpoint.refuse_in_this_state();
  endpoint.station.engine.wait(entry, [&] { return endpoint.own_receives.count() == 0; });
  std::exchange(endpoint.connection, nullptr)->detach();
  endpoint.own_receives.change_inbox();
  endpoint.requests.reopen();
  endpoint.state = DAT_EP_STATE_UNCONNECTED;
}

void free_endpoint(Entry& entry, Endpoint& endpoint) {
  if (endpoint.state == DAT_EP_STATE_RESERVED || endpoint.state == DAT_EP_STATE_PASSIVE_CONNECTION_PENDING)
    endpoint.refuse_in_this_state();
  endpoint.adapter().free(entry, endpoint);
}

}  // namespace

// It returns only when the engine has let go of the program's memory.
void Endpoint::close(Entry& entry) {
  connection_events.reset();
  if (connection) connection->disconnect(false);
  own_receives.cancel();
  station.engine.wait(entry, [&] {
    return own_receives.count() == 0 && (!connection || state == DAT_EP_STATE_DISCONNECTED);
  });
  if (connection) std::exchange(connection, nullptr)->detach();
  // A service point that had reserved it may keep this object a while yet.
  state = DAT_EP_STATE_DISCONNECTED;
  zone.reset();
  receive_events.reset();
  request_events.reset();
  shared_queue.reset();
}

void Endpoint::refuse_in_this_state() const {
  constexpr std::array<std::pair<DAT_EP_STATE, DAT_RETURN_SUBTYPE>, 8> subtypes{{
      {DAT_EP_STATE_UNCONNECTED, DAT_INVALID_STATE_EP_UNCONNECTED},
      {DAT_EP_STATE_RESERVED, DAT_INVALID_STATE_EP_RESERVED},
      {DAT_EP_STATE_PASSIVE_CONNECTION_PENDING, DAT_INVALID_STATE_EP_PASSCONNPENDING},
      {DAT_EP_STATE_ACTIVE_CONNECTION_PENDING, DAT_INVALID_STATE_EP_ACTCONNPENDING},
      {DAT_EP_STATE_COMPLETION_PENDING, DAT_INVALID_STATE_EP_COMPLPENDING},
      {DAT_EP_STATE_CONNECTED, DAT_INVALID_STATE_EP_CONNECTED},
      {DAT_EP_STATE_DISCONNECT_PENDING, DAT_INVALID_STATE_EP_DISCPENDING},
      {DAT_EP_STATE_DISCONNECTED, DAT_INVALID_STATE_EP_DISCONNECTED},
  }};
  refuse(DAT_INVALID_STATE,
         std::ranges::find(subtypes, state, &decltype(subtypes)::value_type::first)->second);
}

void Endpoint::require_connectable(DAT_EP_STATE wanted) const {
  if (state != wanted) refuse_in_this_state();
  require(zone != nullptr, DAT_INVALID_STATE, DAT_INVALID_STATE_EP_PZ);
  require(connection_events != nullptr, DAT_INVALID_STATE, DAT_INVALID_STATE_EP_EVD_CONNECT);
}

void add_endpoint_calls(DAT_PROVIDER& table) {
  table.ep_create_func = call<create>;
  table.ep_create_with_srq_func = call<create_sharing>;
  table.ep_modify_func = call<modify>;
  table.ep_query_func = call<query>;
  table.ep_get_status_func = call<get_status>;
  table.ep_recv_query_func = call<query_receives>;
  table.ep_set_watermark_func = call<set_high_watermarks>;
  table.ep_connect_func = call<connect>;
  table.ep_dup_connect_func = call<connect_alike>;
  table.ep_disconnect_func = call<disconnect>;
  table.ep_reset_func = call<reset>;
  table.ep_free_func = call<free_endpoint>;
}

}  // namespace weft::dat
