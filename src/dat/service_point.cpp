#include "dat/service_point.hpp"

#include "dat/calls.hpp"
#include "dat/switchboard.hpp"

namespace weft::dat {
namespace {

struct PublicPoint final : ServicePoint {
  using ServicePoint::ServicePoint;
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_PSP;
  static constexpr DAT_RETURN_SUBTYPE invalid_handle = DAT_INVALID_HANDLE_PSP;
};

struct ReservedPoint final : ServicePoint {
  using ServicePoint::ServicePoint;
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_RSP;
  static constexpr DAT_RETURN_SUBTYPE invalid_handle = DAT_INVALID_HANDLE_RSP;
};

/// A connection request (CR).
class Caller final : public Typed<DAT_HANDLE_TYPE_CR, DAT_INVALID_HANDLE_CR> {
 public:
  Caller(Adapter& adapter, std::shared_ptr<Connection> its_connection, std::shared_ptr<Endpoint> its_endpoint)
      : Typed(adapter), connection(std::move(its_connection)), reserved(std::move(its_endpoint)) {}

  void close(Entry& /*entry*/) override {
    if (connection) connection->turn_down(Signal::nobody);
    if (reserved && reserved->state == DAT_EP_STATE_PASSIVE_CONNECTION_PENDING)
      reserved->state = DAT_EP_STATE_UNCONNECTED;
  }

  std::shared_ptr<Connection> connection;
  const std::shared_ptr<Endpoint> reserved;
};

std::shared_ptr<Dispatcher> use_for_requests(const Adapter& adapter, DAT_EVD_HANDLE events) {
  require(events != DAT_HANDLE_NULL, DAT_INVALID_HANDLE, DAT_INVALID_HANDLE_EVD_CR);
  return use_dispatcher(adapter, events, DAT_EVD_CR_FLAG, DAT_INVALID_HANDLE_EVD_CR);
}

const PublicPoint& make_public(Adapter& adapter, std::optional<DAT_CONN_QUAL> qualifier,
                               DAT_EVD_HANDLE events, DAT_PSP_FLAGS flags, DAT_PSP_HANDLE* created) {
  require(flags == DAT_PSP_CONSUMER_FLAG, DAT_MODEL_NOT_SUPPORTED);
  require_argument(created != nullptr, 5);
  const auto& point = adapter.make<PublicPoint>(qualifier, use_for_requests(adapter, events), nullptr);
  *created = point.handle();
  return point;
}

void create_public(Adapter& adapter, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE events, DAT_PSP_FLAGS flags,
                   DAT_PSP_HANDLE* created) {
  make_public(adapter, qualifier, events, flags, created);
}

void create_any(Adapter& adapter, DAT_CONN_QUAL* qualifier, DAT_EVD_HANDLE events, DAT_PSP_FLAGS flags,
                DAT_PSP_HANDLE* created) {
  require_argument(qualifier != nullptr, 2);
  *qualifier = make_public(adapter, std::nullopt, events, flags, created).qualifier;
}

void create_reserved(Adapter& adapter, DAT_CONN_QUAL qualifier, DAT_EP_HANDLE handle, DAT_EVD_HANDLE events,
                     DAT_RSP_HANDLE* created) {
  require_argument(created != nullptr, 5);
  const std::shared_ptr<Endpoint> endpoint = use<Endpoint>(adapter, handle);
  if (endpoint->state != DAT_EP_STATE_UNCONNECTED) endpoint->refuse_in_this_state();
  *created = adapter.make<ReservedPoint>(qualifier, use_for_requests(adapter, events), endpoint).handle();
  endpoint->state = DAT_EP_STATE_RESERVED;
}

void query_public(PublicPoint& point, DAT_PSP_PARAM_MASK /*mask*/, DAT_PSP_PARAM* parameters) {
  require_argument(parameters != nullptr, 3);
  *parameters = {point.adapter().public_handle(), point.qualifier, point.events->handle(),
                 DAT_PSP_CONSUMER_FLAG};
}

void query_reserved(ReservedPoint& point, DAT_RSP_PARAM_MASK /*mask*/, DAT_RSP_PARAM* parameters) {
  require_argument(parameters != nullptr, 3);
  *parameters = {point.adapter().public_handle(), point.qualifier, point.events->handle(),
                 point.reserved->handle()};
}

void query_caller(Caller& caller, DAT_CR_PARAM_MASK /*mask*/, DAT_CR_PARAM* parameters) {
  require_argument(parameters != nullptr, 3);
  Connection& connection = *caller.connection;
  *parameters = {connection.far_host.pointer(), connection.far_qualifier,
                 static_cast<DAT_COUNT>(connection.private_data.size()), connection.private_data.data(),
                 handle_of(caller.reserved)};
}

void accept(Entry& entry, Caller& caller, DAT_EP_HANDLE handle, DAT_COUNT size, DAT_PVOID data) {
  require_argument(!caller.reserved || handle == DAT_HANDLE_NULL || handle == caller.reserved->handle(), 2);
  const std::shared_ptr<Endpoint> endpoint =
      caller.reserved ? caller.reserved : use<Endpoint>(caller, handle);
  endpoint->require_connectable(caller.reserved ? DAT_EP_STATE_PASSIVE_CONNECTION_PENDING
                                                : DAT_EP_STATE_UNCONNECTED);
  caller.connection->accept(*endpoint, private_data_of(size, data, 3));
  caller.adapter().free(entry, caller);
}

void reject(Entry& entry, Caller& caller, DAT_COUNT size, DAT_PVOID data) {
  caller.connection->turn_down(Signal::reject, private_data_of(size, data, 2));
  caller.adapter().free(entry, caller);
}

void hand_off(Entry& entry, Caller& caller, DAT_CONN_QUAL qualifier) {
  const auto& points = caller.station.switchboard->service_points;
  const auto point = points.find(qualifier);
  require_argument(point != points.end(), 2);
  require(point->second->offer(caller.connection), DAT_INSUFFICIENT_RESOURCES);
  caller.connection.reset();
  caller.adapter().free(entry, caller);
}

}  // namespace

ServicePoint::ServicePoint(Adapter& adapter, std::optional<DAT_CONN_QUAL> wanted,
                           std::shared_ptr<Dispatcher> its_events, std::shared_ptr<Endpoint> its_endpoint)
    : Object(adapter, its_endpoint ? DAT_HANDLE_TYPE_RSP : DAT_HANDLE_TYPE_PSP),
      events(std::move(its_events)),
      reserved(std::move(its_endpoint)) {
  const net::PortRange ports =
      wanted ? net::PortRange{port_of(*wanted), port_of(*wanted)} : station.settings.ports;
  const Result<std::uint16_t> port = open_door(ports);
  if (!port) {
    require(port.error().code != Errc::invalid, wanted ? DAT_CONN_QUAL_IN_USE : DAT_CONN_QUAL_UNAVAILABLE);
    station.log.warning("a service point cannot be made: " + port.error().message);
    refuse(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_DEVICE);
  }
  qualifier = wanted.value_or(*port);
  station.switchboard->service_points[qualifier] = this;
}

Result<std::uint16_t> ServicePoint::open_door(net::PortRange ports) {
  return fabric::SideDoor::take_everywhere(station.proxy, ports)
      .and_then([&](std::unique_ptr<fabric::SideDoor> door) {
        door_ = std::move(door);
        return door_
            ->open(station.engine.poller(), station.key.key,
                   fabric::card_for_side_door(station.engine.address()))
            .map([&] { return door_->port; });
      });
}

void ServicePoint::close(Entry& /*entry*/) {
  station.switchboard->service_points.erase(qualifier);
  door_.reset();
  if (reserved && !is_spent_ && !reserved->is_revoked()) reserved->state = DAT_EP_STATE_UNCONNECTED;
}

void ServicePoint::give_up() {
  events->is_hopeless = true;
  events->update_notifier();
  station.engine.announce();
  adapter().post_async_event(DAT_ASYNC_ERROR_IA_CATASTROPHIC, *this, DAT_IA_CATASTROPHIC_ERROR);
}

bool ServicePoint::offer(const std::shared_ptr<Connection>& connection) {
  if (is_spent_ || events->is_full() || (reserved && reserved->is_revoked())) return false;
  const Caller& caller = adapter().make<Caller>(connection, reserved);
  connection->own_qualifier = qualifier;
  if (reserved) reserved->state = DAT_EP_STATE_PASSIVE_CONNECTION_PENDING;
  is_spent_ = reserved != nullptr;
  events->post(DAT_CONNECTION_REQUEST_EVENT).event_data.cr_arrival_event_data = {
      {handle()}, adapter().address.pointer(), qualifier, caller.handle(), DAT_FALSE};
  return true;
}

void add_service_point_calls(DAT_PROVIDER& table) {
  table.psp_create_func = call<create_public>;
  table.psp_create_any_func = call<create_any>;
  table.psp_query_func = call<query_public>;
  table.psp_free_func = call<free_unused<PublicPoint>>;
  table.rsp_create_func = call<create_reserved>;
  table.rsp_query_func = call<query_reserved>;
  table.rsp_free_func = call<free_unused<ReservedPoint>>;
  table.cr_query_func = call<query_caller>;
  table.cr_accept_func = call<accept>;
  table.cr_reject_func = call<reject>;
  table.cr_handoff_func = call<hand_off>;
}

}  // namespace weft::dat
