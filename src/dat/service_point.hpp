#pragma once

#include "dat/endpoint.hpp"
#include "fabric/side_door.hpp"

namespace weft::dat {

/// A public service point (PSP), or one that is reserved for an endpoint (RSP).
class ServicePoint : public Object {
 public:
  /// With no qualifier it takes a free one.
  ServicePoint(Adapter& adapter, std::optional<DAT_CONN_QUAL> wanted, std::shared_ptr<Dispatcher> its_events,
               std::shared_ptr<Endpoint> its_endpoint);
  void close(Entry& entry) override;

  /// Tells the program of a request. False if it has too many waiting, or the reserved endpoint is taken.
  [[nodiscard]] bool offer(const std::shared_ptr<Connection>& connection);

  /// No caller can come any more.
  void give_up();

  const std::shared_ptr<Dispatcher> events;
  const std::shared_ptr<Endpoint> reserved;
  DAT_CONN_QUAL qualifier;

 private:
  [[nodiscard]] Result<std::uint16_t> open_door(net::PortRange ports);

  std::unique_ptr<fabric::SideDoor> door_;
  bool is_spent_ = false;
};

}  // namespace weft::dat
