#include "ofi/endpoints/contexts.hpp"

namespace weft::ofi {
namespace {

fi_ops_ep no_options{sizeof(fi_ops_ep), not_offered, not_offered, not_offered,
                     not_offered,       not_offered, not_offered, not_offered};

/// Returns 0 or -errno.
template <class Part>
int take_part(const std::vector<std::unique_ptr<Part>>& parts, int index, Part*& taken) {
  if (index < 0 || index >= std::ssize(parts)) return -FI_EINVAL;
  if (std::exchange(parts[index]->has_handle, true)) return -FI_EBUSY;
  taken = parts[index].get();
  return 0;
}

}  // namespace

Context::Context(EndpointHandle& scalable, std::size_t kind, void* context)
    : EndpointHandle(*scalable.domain, kind, context), scalable_(scalable) {
  endpoint = scalable.endpoint;
  is_directed = scalable.is_directed;
}

int Context::open_transmit(EndpointHandle& scalable, int index, fi_tx_attr* attributes, fid_ep** opened,
                           void* context) {
  if (scalable.fid.fclass != FI_CLASS_SEP) return -FI_EINVAL;
  std::unique_ptr<Context> made(new Context(scalable, FI_CLASS_TX_CTX, context));
  made->send_flags = attributes != nullptr ? attributes->op_flags : scalable.send_flags;
  const Entry entry = scalable.engine.enter();
  return hand_out(made, opened, take_part(made->endpoint->senders(), index, made->sender));
}

int Context::open_receive(EndpointHandle& scalable, int index, fi_rx_attr* attributes, fid_ep** opened,
                          void* context) {
  if (scalable.fid.fclass != FI_CLASS_SEP) return -FI_EINVAL;
  std::unique_ptr<Context> made(new Context(scalable, FI_CLASS_RX_CTX, context));
  made->receive_flags = attributes != nullptr ? attributes->op_flags : scalable.receive_flags;
  const Entry entry = scalable.engine.enter();
  return hand_out(made, opened, take_part(made->endpoint->mailboxes(), index, made->mailbox));
}

Context::~Context() {
  Entry entry = engine.enter();
  if (sender != nullptr) {
    sender->close(entry, [] {});
    sender->has_handle = false;
  }
  if (mailbox != nullptr) {
    mailbox->close(entry);
    mailbox->has_handle = false;
  }
}

// Programs enable the endpoint before its contexts, after them, or not at all.
int Context::enable() { return endpoint->addresses() != nullptr ? endpoint->enable() : 0; }

SharedReceiver::SharedReceiver(Domain& owner, const fi_rx_attr& attributes, void* context)
    : EndpointHandle(owner, FI_CLASS_SRX_CTX, context),
      number_(owner.enrol(nullptr)),
      shared_(owner, nullptr, first_mailbox_of(number_), queue_size_for(attributes.size)) {
  mailbox = &shared_;
  receive_flags = attributes.op_flags;
}

int SharedReceiver::open(Domain& owner, fi_rx_attr* attributes, fid_ep** opened, void* context) {
  const Entry entry = owner.engine().enter();
  *opened = new SharedReceiver(owner, attributes != nullptr ? *attributes : fi_rx_attr{}, context);
  return 0;
}

SharedReceiver::~SharedReceiver() {
  Entry entry = engine.enter();
  shared_.close(entry);
  domain->endpoints.erase(number_);
}

SharedSender::SharedSender(Domain& domain, void* context)
    : Object(FI_CLASS_STX_CTX, context), domain_(domain) {
  ops = &no_options;
}

int SharedSender::open(Domain& domain, fi_tx_attr* /*attributes*/, fid_stx** opened, void* context) {
  *opened = new SharedSender(domain, context);
  return 0;
}

}  // namespace weft::ofi
