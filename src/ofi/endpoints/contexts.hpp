#pragma once

#include "ofi/endpoints/endpoint.hpp"

namespace weft::ofi {

/// A transmit or a receive context of a scalable endpoint.
class Context final : public EndpointHandle {
 public:
  static int open_transmit(EndpointHandle& scalable, int index, fi_tx_attr* attributes, fid_ep** opened,
                           void* context);
  static int open_receive(EndpointHandle& scalable, int index, fi_rx_attr* attributes, fid_ep** opened,
                          void* context);
  ~Context() override;

 private:
  Context(EndpointHandle& scalable, std::size_t kind, void* context);

  [[nodiscard]] int enable() override;

  Use<EndpointHandle> scalable_;
};

/// A mailbox that several endpoints' messages go to.
class SharedReceiver final : public EndpointHandle {
 public:
  static int open(Domain& owner, fi_rx_attr* attributes, fid_ep** opened, void* context);
  ~SharedReceiver() override;

 private:
  SharedReceiver(Domain& owner, const fi_rx_attr& attributes, void* context);

  std::uint32_t number_;
  Mailbox shared_;
};

/// All endpoints of a domain transmit through its one engine anyway, so this has nothing to hold.
class SharedSender final : public Object<fid_stx> {
 public:
  static int open(Domain& domain, fi_tx_attr* attributes, fid_stx** opened, void* context);

 private:
  SharedSender(Domain& domain, void* context);

  Use<Domain> domain_;
};

}  // namespace weft::ofi
