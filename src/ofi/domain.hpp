#pragma once

#include <unordered_map>

#include "ofi/fabric.hpp"
#include "ofi/queues/event_queue.hpp"
#include "ofi/station.hpp"

namespace weft::ofi {

class Endpoint;
class MemoryRegion;
class Route;
struct Incoming;
struct Outgoing;

/// One engine, whose lock guards every object that is opened in the domain.
class Domain final : public Object<fid_domain>, public Station {
 public:
  static int open(Fabric& fabric, fi_info* info, fid_domain** opened, void* context);
  ~Domain() override;

  int bind(fid_t other, std::uint64_t flags) override;
  int control(int command, void* argument) override;

  [[nodiscard]] std::uint32_t api_version() const noexcept { return fabric_->api_version; }

  /// Gives an endpoint its number. Null stands for a shared receive context, which needs only the mailbox.
  [[nodiscard]] std::uint32_t enrol(Endpoint* endpoint);
  [[nodiscard]] Route& add_route(Endpoint& endpoint, const Name& name);
  [[nodiscard]] Route* find_route(std::uint32_t number) const noexcept;
  void remove_route(std::uint32_t number) noexcept;
  /// Has the route call again.
  void retry_later(const Route& route);

  const std::uint32_t address_format;
  const int memory_mode;
  /// For endpoints that have none of their own.
  Use<EventQueue> events;
  bool reports_registrations = false;
  /// Why its proxy has ended. Until then the code is `ok`.
  Error cut_off;

  std::unordered_map<std::uint32_t, Endpoint*> endpoints;
  /// Those that peers can reach, by key.
  std::unordered_map<std::uint64_t, MemoryRegion*> regions;
  std::unique_ptr<Pool<Incoming>> incoming;
  std::unique_ptr<Pool<Outgoing>> outgoing;

 private:
  Domain(Fabric& fabric, const fi_info& info, void* context);

  void on_letter(PeerId from, Subject subject, std::uint32_t addressee, Bytes body) override;
  void on_hello(std::uint32_t endpoint, Bytes body);
  void answer_for_closed(PeerId from, Subject subject, Bytes body);
  void on_peer_end(PeerId peer) override;
  void on_cut_off(const Error& cause) override;
  void on_time() override;
  void on_forgetting() override;

  Use<Fabric> fabric_;
  std::unordered_map<std::uint32_t, std::unique_ptr<Route>> routes_;
  std::vector<std::uint32_t> retrying_;
  std::uint32_t last_endpoint_ = 0;
  std::uint32_t last_route_ = 0;
};

}  // namespace weft::ofi
