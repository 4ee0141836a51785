#pragma once

#include <list>

#include "ofi/queues/event_queue.hpp"
#include "ofi/station.hpp"

namespace weft::ofi {

class PassiveEndpoint;

/// A `connect` that has not been answered. The program has it as the handle of an fi_info.
struct Request : ::fid {
  Reception* reception;
  Card caller;
  Name called;
  PeerId peer;  ///< None once the caller has ended.
  bool is_taken = false;
};

/// The engine of a listening endpoint, which belongs to no domain and carries only letters. It lives until
/// its last request is answered. Its calls enter the engine themselves.
class Reception final : public Station, public std::enable_shared_from_this<Reception> {
 public:
  explicit Reception(PassiveEndpoint& owner) noexcept : owner_(&owner) {}
  ~Reception() override;

  /// Null for any other handle.
  [[nodiscard]] static Request* request_behind(fid_t handle) noexcept;

  [[nodiscard]] Result<> open(Binding& binding);
  /// Takes no more calls.
  void close_door();
  [[nodiscard]] bool has_requests();

  /// For the one endpoint that may answer it.
  [[nodiscard]] bool take(Request& request);
  /// The request is gone after this.
  void answer(Request& request, Subject subject, Blob body);
  /// False unless it is a request that is waiting here, and that no endpoint has taken.
  bool reject(fid_t handle, Bytes private_data);

 private:
  void on_letter(PeerId from, Subject subject, std::uint32_t addressee, Bytes body) override;
  void on_peer_end(PeerId peer) override;
  void on_cut_off(const Error& cause) override;

  PassiveEndpoint* owner_;
  std::unique_ptr<fabric::SideDoor> door_;
  std::list<Request> requests_;
};

class PassiveEndpoint final : public Object<fid_pep> {
 public:
  static int open(Fabric& fabric, fi_info* info, fid_pep** opened, void* context);
  ~PassiveEndpoint() override;

  /// Gives its name to an active endpoint. Returns 0 or -errno.
  [[nodiscard]] int hand_over(Binding& heir);
  void on_request(Request& request);
  void on_cut_off(const Error& cause);

  int bind(fid_t other, std::uint64_t flags) override;
  int control(int command, void* argument) override;
  int set_name(void* address, std::size_t size);
  int get_name(void* address, std::size_t* size);
  int listen();
  int reject(fid_t handle, const void* private_data, std::size_t size);

 private:
  PassiveEndpoint(Fabric& fabric, void* context);

  Use<Fabric> fabric_;
  Use<EventQueue> events_;
  Info info_;
  Binding binding_;
  std::shared_ptr<Reception> reception_;  // Once it listens.
};

}  // namespace weft::ofi
