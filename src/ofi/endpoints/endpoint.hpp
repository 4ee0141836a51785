#pragma once

#include "ofi/addressing/address_vector.hpp"
#include "ofi/endpoints/handle.hpp"
#include "ofi/endpoints/route.hpp"

namespace weft::ofi {

class SharedSender;
struct Request;

/// An active endpoint of any type, or a scalable one. A connected one has one route, and any other has one
/// for each name that it has dealt with. Datagrams travel as reliably as other messages. What is not one of
/// libfabric's calls needs the engine held.
class Endpoint final : public EndpointHandle {
 public:
  static int open(Domain& owner, fi_info* info, fid_ep** opened, void* context);
  static int open_scalable(Domain& owner, fi_info* info, fid_ep** opened, void* context);
  ~Endpoint() override;

  [[nodiscard]] bool is_connected() const noexcept { return type_ == FI_EP_MSG; }
  [[nodiscard]] bool has(std::uint64_t capability) const noexcept { return (caps_ & capability) != 0; }
  /// Whether sends, reads and writes must keep their order towards each other.
  [[nodiscard]] bool orders_kinds() const noexcept { return orders_kinds_; }
  [[nodiscard]] std::size_t longest_message() const noexcept {
    return type_ == FI_EP_DGRAM ? limits::datagram_size : limits::message_size;
  }
  [[nodiscard]] bool can_transmit() const noexcept {
    return is_connected() ? connection_ != nullptr : is_enabled_;
  }
  [[nodiscard]] AddressVector* addresses() const noexcept { return addresses_.get(); }
  [[nodiscard]] const std::vector<std::unique_ptr<Sender>>& senders() const noexcept { return senders_; }
  [[nodiscard]] const std::vector<std::unique_ptr<Mailbox>>& mailboxes() const noexcept { return mailboxes_; }

  /// The short path. Null unless route_for() has found it before, and the address names no receive context.
  [[nodiscard]] const Route* known_route(fi_addr_t address) const noexcept {
    return address < by_address_.size() ? by_address_[address] : connection_;
  }
  /// Null if the address vector has no such address.
  [[nodiscard]] Route* route_for(fi_addr_t address);
  [[nodiscard]] std::uint32_t context_in(fi_addr_t address) const noexcept {
    return addresses_ ? addresses_->context_in(address) : 0;
  }
  [[nodiscard]] Route& route_to(const Name& name);
  /// For a caller, which we may know by any of its names.
  [[nodiscard]] Route& route_from(const Card& card);
  /// From now on these names lead to the route too, unless they have one.
  void add_aliases(Route& route, const Card& card);
  void forget_address(std::uint64_t index, const Name& name) noexcept;
  void forget_unused_routes() noexcept;

  [[nodiscard]] Card card(std::uint32_t route, Blob private_data = {}) const;
  [[nodiscard]] Mailboxes own_mailboxes() const noexcept {
    return {number_, static_cast<std::uint32_t>(mailboxes_.size())};
  }

  // From its routes.
  void on_connected(Bytes private_data);
  void on_disconnected(const Error& cause, const Blob* rejection);
  /// Those that wait for that route, or with null all.
  void doom_receives(const Route* route, Errc reason);
  void on_access(Route& route, const AccessNews& news);
  void cancel_sends_on(const Route& route);

  [[nodiscard]] int enable() override;

  int bind(fid_t other, std::uint64_t flags) override;
  int set_name(void* address, std::size_t size);
  int get_name(void* address, std::size_t* size);
  int get_peer(void* address, std::size_t* size);
  int connect(const void* address, const void* private_data, std::size_t size);
  int accept(const void* private_data, std::size_t size);
  int shut_down(std::uint64_t flags);

 private:
  Endpoint(Domain& owner, const fi_info& info, std::size_t kind, void* context);

  static int open_as(std::size_t kind, Domain& owner, const fi_info* info, fid_ep** opened, void* context);
  [[nodiscard]] int take_name(const fi_info& info);
  [[nodiscard]] int bind_shared_receiver(EndpointHandle& shared);
  [[nodiscard]] int prepare_connection(std::size_t private_data_size);
  void close_routes();

  std::vector<Route*> by_address_;
  Route* connection_ = nullptr;
  std::map<Name, Route*, ByName> by_name_;

  fi_ep_type type_;
  std::uint64_t caps_;
  bool orders_kinds_;
  bool is_enabled_ = false;
  bool has_connected_ = false;  // As far as the program has been told.
  std::uint32_t number_ = 0;
  std::vector<std::unique_ptr<Sender>> senders_;
  std::vector<std::unique_ptr<Mailbox>> mailboxes_;

  Binding binding_;
  std::optional<Name> destination_;
  Request* request_ = nullptr;  // That it was opened for, until it accepts.
  std::shared_ptr<Reception> reception_;

  Use<AddressVector> addresses_;
  Use<EventQueue> events_;
  Use<EndpointHandle> shared_receiver_;
  Use<SharedSender> shared_sender_;
};

}  // namespace weft::ofi
