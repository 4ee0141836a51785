#include "ofi/endpoints/passive_endpoint.hpp"

#include "ofi/endpoints/handle.hpp"

namespace weft::ofi {
namespace {

int get_option(fid_t /*handle*/, int level, int name, void* value, std::size_t* size) noexcept {
  return level == FI_OPT_ENDPOINT && name == FI_OPT_CM_DATA_SIZE
             ? report_option(limits::private_data, value, size)
             : -FI_ENOPROTOOPT;
}

fi_ops request_table{sizeof(fi_ops), not_offered, not_offered, not_offered,
                     not_offered,    nullptr,     not_offered};

fi_ops_ep option_table{sizeof(fi_ops_ep), not_offered, get_option,  not_offered,
                       not_offered,       not_offered, not_offered, not_offered};

fi_ops_cm listening_table{sizeof(fi_ops_cm),
                          Via<&PassiveEndpoint::set_name>::call,
                          Via<&PassiveEndpoint::get_name>::call,
                          not_offered,
                          not_offered,
                          Via<&PassiveEndpoint::listen>::call,
                          not_offered,
                          Via<&PassiveEndpoint::reject>::call,
                          not_offered,
                          not_offered};

}  // namespace

Reception::~Reception() { stop(); }

Request* Reception::request_behind(fid_t handle) noexcept {
  return handle->ops == &request_table ? static_cast<Request*>(handle) : nullptr;
}

Result<> Reception::open(Binding& binding) {
  return start().and_then([&] {
    const Entry entry = engine().enter();
    door_ = std::move(binding.door);
    return door_->open(engine().poller(), key().key, Card{engine().address(), binding.name}.write());
  });
}

void Reception::close_door() {
  const Entry entry = engine().enter();
  door_.reset();
  owner_ = nullptr;
}

bool Reception::has_requests() {
  const Entry entry = engine().enter();
  return !requests_.empty();
}

bool Reception::take(Request& request) {
  const Entry entry = engine().enter();
  return !std::exchange(request.is_taken, true);
}

void Reception::answer(Request& request, Subject subject, Blob body) {
  const Entry entry = engine().enter();
  if (request.peer != fabric::no_peer) mail(request.peer, subject, request.caller.route, std::move(body));
  engine().flush();
  requests_.remove_if([&](const Request& waiting) { return &waiting == &request; });
}

bool Reception::reject(fid_t handle, Bytes private_data) {
  Request* found = nullptr;
  {
    const Entry entry = engine().enter();
    for (Request& request : requests_) {
      if (&request == handle && !std::exchange(request.is_taken, true)) found = &request;
    }
  }
  if (found != nullptr) answer(*found, Subject::reject, {private_data.begin(), private_data.end()});
  return found != nullptr;
}

void Reception::on_letter(PeerId from, Subject subject, std::uint32_t /*addressee*/, Bytes body) {
  std::optional<Card> caller = Card::read(body);
  if (subject != Subject::connect || !caller) return;
  if (owner_ == nullptr) return mail(from, Subject::reject, caller->route);
  std::ignore = add_peer(caller->engine);  // Which lets go of the callers that have ended.
  owner_->on_request(requests_.emplace_back(
      Request{{FI_CLASS_CONNREQ, nullptr, &request_table}, this, std::move(*caller), {}, from}));
}

void Reception::on_peer_end(PeerId peer) {
  for (Request& request : requests_) {
    if (request.peer == peer) request.peer = fabric::no_peer;
  }
}

void Reception::on_cut_off(const Error& cause) {
  if (owner_ != nullptr) owner_->on_cut_off(cause);
}

PassiveEndpoint::PassiveEndpoint(Fabric& fabric, void* context)
    : Object(FI_CLASS_PEP, context), fabric_(fabric) {
  ops = &option_table;
  cm = &listening_table;
}

int PassiveEndpoint::open(Fabric& fabric, fi_info* info, fid_pep** opened, void* context) {
  if (info == nullptr) return -FI_EINVAL;
  std::unique_ptr<PassiveEndpoint> made(new PassiveEndpoint(fabric, context));
  if (const int problem = made->binding_.take(*info)) return problem;
  made->info_ = describe_connection(fabric.api_version, *info, made->binding_.name, std::nullopt);
  return hand_out(made, opened);
}

PassiveEndpoint::~PassiveEndpoint() {
  if (!reception_) return;
  reception_->close_door();
  for (fid_t unread : events_->remove_all_of(&fid)) reception_->reject(unread, {});
  if (reception_->has_requests()) fabric_->keep(std::move(reception_));
}

int PassiveEndpoint::hand_over(Binding& heir) {
  if (!binding_.door) return -FI_EOPBADSTATE;
  heir = {binding_.name, binding_.all_names, std::move(binding_.door)};
  return 0;
}

void PassiveEndpoint::on_request(Request& request) {
  request.called = binding_.name;
  Info info = describe_connection(fabric_->api_version, *info_, binding_.name, request.caller.name);
  info->handle = &request;
  events_->add_connection_event(FI_CONNREQ, &fid, request.caller.private_data, std::move(info));
}

void PassiveEndpoint::on_cut_off(const Error& cause) {
  events_->add_error(&fid, fid.context, 0, errno_of(cause.code), ErrorData::of(cause));
}

int PassiveEndpoint::bind(fid_t other, std::uint64_t /*flags*/) {
  EventQueue* queue = find<EventQueue>(other);
  if (queue == nullptr || events_) return -FI_EINVAL;
  events_ = Use(*queue);
  return 0;
}

// Callers never wait for the program, so there is no backlog to limit.
int PassiveEndpoint::control(int command, void* /*argument*/) {
  return command == FI_BACKLOG ? 0 : -FI_ENOSYS;
}

int PassiveEndpoint::set_name(void* address, std::size_t size) {
  if (reception_) return -FI_EOPBADSTATE;
  const std::optional<Name> name = name_at(address, size);
  return name ? binding_.take(*name) : -FI_EINVAL;
}

int PassiveEndpoint::get_name(void* address, std::size_t* size) {
  return copy_out(socket_address(binding_.name, info_->addr_format), address, size);
}

int PassiveEndpoint::listen() {
  if (!events_) return -FI_ENOEQ;
  if (!binding_.door) return -FI_EOPBADSTATE;
  auto reception = std::make_shared<Reception>(*this);
  if (const Result<> opened = reception->open(binding_); !opened) return refuse(opened.error());
  reception_ = std::move(reception);
  return 0;
}

int PassiveEndpoint::reject(fid_t handle, const void* private_data, std::size_t size) {
  const bool is_rejected =
      reception_ && size <= limits::private_data && reception_->reject(handle, bytes_at(private_data, size));
  return is_rejected ? 0 : -FI_EINVAL;
}

}  // namespace weft::ofi
