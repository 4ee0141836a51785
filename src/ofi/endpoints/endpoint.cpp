#include "ofi/endpoints/endpoint.hpp"

#include "ofi/endpoints/contexts.hpp"
#include "ofi/endpoints/passive_endpoint.hpp"
#include "ofi/memory_region.hpp"

namespace weft::ofi {

Endpoint::Endpoint(Domain& owner, const fi_info& info, std::size_t kind, void* context)
    : EndpointHandle(owner, kind, context), type_(info.ep_attr->type), caps_(info.caps) {
  const fi_tx_attr transmit = info.tx_attr != nullptr ? *info.tx_attr : fi_tx_attr{};
  const fi_rx_attr receive = info.rx_attr != nullptr ? *info.rx_attr : fi_rx_attr{};
  if (is_connected()) caps_ &= ~(FI_DIRECTED_RECV | FI_SOURCE | FI_SOURCE_ERR);
  endpoint = this;
  is_directed = has(FI_DIRECTED_RECV);
  send_flags = transmit.op_flags;
  receive_flags = receive.op_flags;
  orders_kinds_ = (transmit.msg_order & orders_between_kinds) != 0;

  const bool is_scalable = kind == FI_CLASS_SEP;
  senders_.resize(is_scalable ? std::max<std::size_t>(info.ep_attr->tx_ctx_cnt, 1) : 1);
  mailboxes_.resize(is_scalable ? std::max<std::size_t>(info.ep_attr->rx_ctx_cnt, 1) : 1);
  const Entry entry = engine.enter();
  number_ = owner.enrol(this);
  for (auto& made : senders_) made = std::make_unique<Sender>(*this, queue_size_for(transmit.size));
  for (std::uint32_t next = first_mailbox_of(number_); auto& made : mailboxes_)
    made = std::make_unique<Mailbox>(owner, this, next++, queue_size_for(receive.size));
  if (is_scalable) return;
  sender = senders_.front().get();
  mailbox = mailboxes_.front().get();
}

int Endpoint::open_as(std::size_t kind, Domain& owner, const fi_info* info, fid_ep** opened, void* context) {
  if (info == nullptr || info->ep_attr == nullptr) return -FI_EINVAL;
  const fi_ep_attr& asked = *info->ep_attr;
  if (asked.type < FI_EP_MSG || asked.type > FI_EP_RDM) return -FI_EINVAL;
  if (kind == FI_CLASS_SEP && std::max(asked.tx_ctx_cnt, asked.rx_ctx_cnt) > limits::contexts)
    return -FI_EINVAL;
  std::unique_ptr<Endpoint> made(new Endpoint(owner, *info, kind, context));
  return hand_out(made, opened, made->take_name(*info));
}

int Endpoint::open(Domain& owner, fi_info* info, fid_ep** opened, void* context) {
  return open_as(FI_CLASS_EP, owner, info, opened, context);
}

int Endpoint::open_scalable(Domain& owner, fi_info* info, fid_ep** opened, void* context) {
  return open_as(FI_CLASS_SEP, owner, info, opened, context);
}

int Endpoint::take_name(const fi_info& info) {
  destination_ = name_at(info.dest_addr, info.dest_addrlen);
  if (!is_connected() || info.handle == nullptr) return binding_.take(info);
  if (auto* passive = find<PassiveEndpoint>(info.handle)) return passive->hand_over(binding_);
  Request* request = Reception::request_behind(info.handle);
  if (request == nullptr || !request->reception->take(*request)) return -FI_EINVAL;
  request_ = request;
  reception_ = request->reception->shared_from_this();
  binding_.name = request->called;
  destination_ = request->caller.name;
  return 0;
}

Endpoint::~Endpoint() {
  if (request_ != nullptr) reception_->answer(*request_, Subject::reject, {});
  Entry entry = engine.enter();
  binding_.door.reset();
  if (shared_receiver_) std::erase(mailbox->served_by->sharers, this);
  for (const auto& own : mailboxes_) own->close(entry);
  // A peer that closes just now may be waiting for us to take its messages, as we are for it.
  const auto discard_messages = [&] {
    for (const auto& own : mailboxes_) own->discard_messages();
  };
  for (const auto& own : senders_) own->close(entry, discard_messages);
  close_routes();
  discard_messages();
  domain->endpoints.erase(number_);
  if (events_) events_->remove_all_of(&fid);
}

void Endpoint::close_routes() {
  std::set<Route*> routes;
  for (const auto& [name, route] : by_name_) routes.insert(route);
  for (Route* route : routes) {
    route->say_farewell();
    if (shared_receiver_) mailbox->served_by->doom(route, Errc::cancelled);
    domain->remove_route(route->number);
  }
  engine.flush();
}

int Endpoint::bind(fid_t other, std::uint64_t flags) {
  if (find<CompletionQueue>(other) != nullptr || find<Counter>(other) != nullptr)
    return EndpointHandle::bind(other, flags);
  const Entry entry = engine.enter();
  if (is_enabled_) return -FI_EOPBADSTATE;
  const auto keep = []<class T>(Use<T>& place, T& object) {
    if (place) return -FI_EINVAL;
    place = Use(object);
    return 0;
  };
  if (auto* vector = find<AddressVector>(other)) {
    if (&vector->domain() != domain.get()) return -FI_EDOMAIN;
    return is_connected() ? 0 : keep(addresses_, *vector);
  }
  if (auto* queue = find<EventQueue>(other)) return keep(events_, *queue);
  if (auto* shared = find<SharedSender>(other)) return keep(shared_sender_, *shared);
  auto* shared = find<EndpointHandle>(other);
  return shared != nullptr && other->fclass == FI_CLASS_SRX_CTX ? bind_shared_receiver(*shared) : -FI_EINVAL;
}

int Endpoint::bind_shared_receiver(EndpointHandle& shared) {
  if (shared.domain.get() != domain.get()) return -FI_EDOMAIN;
  if (mailbox == nullptr || shared_receiver_) return -FI_EINVAL;
  shared_receiver_ = Use(shared);
  shared.is_directed |= is_directed;
  shared.mailbox->sharers.push_back(this);
  mailbox->served_by = shared.mailbox;
  return 0;
}

int Endpoint::enable() {
  if (is_enabled_) return 0;
  if (is_connected()) {
    if (!events_ && !domain->events) return -FI_ENOEQ;
    if (!events_) events_ = Use(*domain->events);
  } else {
    if (!addresses_) return -FI_ENOAV;
    if (!binding_.door) return -FI_EOPBADSTATE;
    const Result<> opened = binding_.door->open(engine.poller(), domain->key().key, card(0).write());
    if (!opened) return refuse(opened.error());
  }
  is_enabled_ = true;
  return 0;
}

Card Endpoint::card(std::uint32_t route, Blob private_data) const {
  return {.engine = engine.address(),
          .name = binding_.name,
          .endpoint = number_,
          .first_mailbox = mailboxes_.front()->served_by->number,
          .mailboxes = own_mailboxes().count,
          .route = route,
          .counts_accesses = has(FI_RMA_EVENT),
          .private_data = std::move(private_data),
          .all_names = binding_.all_names};
}

Route& Endpoint::route_to(const Name& name) {
  const auto known = by_name_.find(name);
  return known != by_name_.end() ? *known->second
                                 : *by_name_.emplace(name, &domain->add_route(*this, name)).first->second;
}

Route& Endpoint::route_from(const Card& card) {
  if (const auto known = by_name_.find(card.name); known != by_name_.end()) return *known->second;
  for (const Name& name : leading_there(card.all_names)) {
    if (const auto known = by_name_.find(name); known != by_name_.end()) return *known->second;
  }
  return route_to(card.name);
}

void Endpoint::add_aliases(Route& route, const Card& card) {
  std::vector<Name> names = leading_there(card.all_names);
  names.push_back(card.name);
  for (const Name& name : names) {
    if (by_name_.emplace(name, &route).second) route.aliases.push_back(name);
  }
}

Route* Endpoint::route_for(fi_addr_t address) {
  if (!addresses_) return connection_;
  const std::uint64_t index = addresses_->index_in(address);
  if (index < by_address_.size() && by_address_[index] != nullptr) return by_address_[index];
  const std::optional<Name> name = addresses_->name_of(index);
  if (!name) return nullptr;
  if (index >= by_address_.size()) by_address_.resize(index + 1);
  Route& route = route_to(*name);
  ++route.listings;
  return by_address_[index] = &route;
}

void Endpoint::forget_address(std::uint64_t index, const Name& name) noexcept {
  if (index < by_address_.size() && by_address_[index] != nullptr)
    --std::exchange(by_address_[index], nullptr)->listings;
  if (const auto known = by_name_.find(name); known != by_name_.end()) known->second->on_address_removed();
}

void Endpoint::forget_unused_routes() noexcept {
  if (is_connected()) return;
  std::vector<std::uint32_t> unused;
  std::erase_if(by_name_, [&](const auto& known) {
    if (known.second->is_unused()) unused.push_back(known.second->number);
    return known.second->is_unused();
  });
  for (const std::uint32_t number : unused) domain->remove_route(number);
}

void Endpoint::doom_receives(const Route* route, Errc reason) {
  for (const auto& own : mailboxes_) own->served_by->doom(route, reason);
}

void Endpoint::cancel_sends_on(const Route& route) {
  for (const auto& own : senders_) own->cancel_all_on(route, Errc::peer_closed);
}

void Endpoint::on_access(Route& route, const AccessNews& news) {
  const auto region = domain->regions.find(news.key);
  if (news.mailbox_index >= mailboxes_.size() || region == domain->regions.end() ||
      !region->second->note(news))
    return;
  const std::uint64_t flags =
      news.flags & (FI_RMA | FI_ATOMIC | FI_REMOTE_READ | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA);
  mailboxes_[news.mailbox_index]->outlet.succeed(
      {nullptr, flags, news.size, nullptr, news.data, 0, route.source()},
      (flags & FI_REMOTE_CQ_DATA) != 0 ? FI_COMPLETION : silent, news.size);
}

int Endpoint::set_name(void* address, std::size_t size) {
  const std::optional<Name> name = name_at(address, size);
  const Entry entry = engine.enter();
  if ((is_enabled_ && !is_connected()) || connection_ != nullptr || request_ != nullptr)
    return -FI_EOPBADSTATE;
  return name ? binding_.take(*name) : -FI_EINVAL;
}

int Endpoint::get_name(void* address, std::size_t* size) {
  const Entry entry = engine.enter();
  return copy_out(socket_address(binding_.name, domain->address_format), address, size);
}

int Endpoint::get_peer(void* address, std::size_t* size) {
  const Entry entry = engine.enter();
  if (connection_ == nullptr) return -FI_ENOTCONN;
  return copy_out(socket_address(connection_->name, domain->address_format), address, size);
}

int Endpoint::prepare_connection(std::size_t private_data_size) {
  if (!is_connected()) return -FI_EOPNOTSUPP;
  if (private_data_size > limits::private_data) return -FI_EINVAL;
  return connection_ != nullptr ? -FI_EISCONN : enable();
}

int Endpoint::connect(const void* address, const void* private_data, std::size_t size) {
  const std::optional<Name> name = address != nullptr ? name_at(address) : destination_;
  const Entry entry = engine.enter();
  if (const int problem = prepare_connection(size)) return problem;
  if (!name || name->port == 0 || request_ != nullptr) return -FI_EINVAL;
  connection_ = &route_to(*name);
  connection_->call(bytes_at(private_data, size));
  return 0;
}

int Endpoint::accept(const void* private_data, std::size_t size) {
  Blob answer;
  {
    const Entry entry = engine.enter();
    if (const int problem = prepare_connection(size)) return problem;
    if (request_ == nullptr) return -FI_EOPBADSTATE;
    connection_ = &route_to(request_->caller.name);
    // Now, and not with `ready`: programs expect this before the same caller's next request.
    on_connected({});
    connection_->expect_ready(request_->caller);
    answer = card(connection_->number, WireWriter().put_raw(bytes_at(private_data, size)).take()).write();
  }
  // No thread holds two engines.
  std::exchange(reception_, nullptr)
      ->answer(*std::exchange(request_, nullptr), Subject::accept, std::move(answer));
  return 0;
}

int Endpoint::shut_down(std::uint64_t /*flags*/) {
  Entry entry = engine.enter();
  if (connection_ == nullptr) return is_connected() ? -FI_ENOTCONN : -FI_EOPNOTSUPP;
  // What was sent right after accepting is still waiting for the caller's `ready`.
  const auto is_square = [&] { return !connection_->is_greeting() && !senders_.front()->owes_its_peer(); };
  if (has_connected_) domain->wait(entry, domain->patience(), is_square);
  connection_->say_farewell();
  engine.flush();
  return 0;
}

void Endpoint::on_connected(Bytes private_data) {
  has_connected_ = true;
  events_->add_connection_event(FI_CONNECTED, &fid, private_data);
}

void Endpoint::on_disconnected(const Error& cause, const Blob* rejection) {
  for (const auto& own : mailboxes_)
    own->doom(nullptr, cause.code == Errc::peer_failed ? cause.code : Errc::cancelled);
  if (has_connected_) return events_->add_connection_event(FI_SHUTDOWN, &fid);
  events_->add_error(&fid, fid.context, 0, cause.code == Errc::denied ? FI_EACCES : FI_ECONNREFUSED,
                     rejection != nullptr ? ErrorData{.bytes = *rejection} : ErrorData::of(cause));
}

}  // namespace weft::ofi
