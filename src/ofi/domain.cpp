#include "ofi/domain.hpp"

#include "ofi/endpoints/contexts.hpp"
#include "ofi/memory_region.hpp"
#include "ofi/queues/poll_set.hpp"
#include "ofi/transfers/tables.hpp"

namespace weft::ofi {
namespace {

constexpr Duration retry_interval = std::chrono::milliseconds(20);

int open_endpoint_with_flags(Domain& domain, fi_info* info, fid_ep** opened, std::uint64_t flags,
                             void* context) {
  return flags != 0 ? -FI_EBADFLAGS : Endpoint::open(domain, info, opened, context);
}

fi_ops_domain domain_table{sizeof(fi_ops_domain),
                           Via<&AddressVector::open>::call,
                           Via<&CompletionQueue::open>::call,
                           Via<&Endpoint::open>::call,
                           Via<&Endpoint::open_scalable>::call,
                           Via<&Counter::open>::call,
                           Via<&PollSet::open>::call,
                           Via<&SharedSender::open>::call,
                           Via<&SharedReceiver::open>::call,
                           Via<&query_atomic>::call,
                           not_offered,
                           Via<&open_endpoint_with_flags>::call};

// Numbers go round, so that one is not used again while a letter may still name it.
template <class Map>
std::uint32_t next_free(std::uint32_t& last, std::uint32_t highest, const Map& taken) {
  if (taken.size() >= highest) throw std::bad_alloc();
  do {
    last = last % highest + 1;
  } while (taken.contains(last));
  return last;
}

}  // namespace

Domain::Domain(Fabric& fabric, const fi_info& info, void* context)
    : Object(FI_CLASS_DOMAIN, context),
      address_format(info.addr_format),
      memory_mode(info.domain_attr->mr_mode),
      incoming(std::make_unique<Pool<Incoming>>()),
      outgoing(std::make_unique<Pool<Outgoing>>()),
      fabric_(fabric) {
  ops = &domain_table;
  mr = &MemoryRegion::registration_table;
}

Domain::~Domain() { stop(); }

int Domain::open(Fabric& fabric, fi_info* info, fid_domain** opened, void* context) {
  if (info == nullptr || info->domain_attr == nullptr) return -FI_EINVAL;
  std::unique_ptr<Domain> domain(new Domain(fabric, *info, context));
  const Result<> started = domain->start();
  return hand_out(domain, opened, started ? 0 : refuse(started.error()));
}

int Domain::bind(fid_t other, std::uint64_t flags) {
  EventQueue* queue = find<EventQueue>(other);
  const Entry entry = engine().enter();
  if (queue == nullptr || events) return -FI_EINVAL;
  events = Use(*queue);
  reports_registrations = (flags & FI_REG_MR) != 0;
  return 0;
}

// A raw key is the key itself.
int Domain::control(int command, void* argument) {
  if (command == FI_UNMAP_KEY) return 0;
  if (command != FI_MAP_RAW_MR) return -FI_ENOSYS;
  const auto& raw = *static_cast<struct fi_mr_map_raw*>(argument);
  if (raw.key_size != sizeof *raw.key) return -FI_EINVAL;
  std::memcpy(raw.key, raw.raw_key, raw.key_size);
  return 0;
}

std::uint32_t Domain::enrol(Endpoint* endpoint) {
  return endpoints.emplace(next_free(last_endpoint_, last_endpoint, endpoints), endpoint).first->first;
}

Route& Domain::add_route(Endpoint& endpoint, const Name& name) {
  const std::uint32_t number = next_free(last_route_, INT32_MAX, routes_);
  return *routes_.emplace(number, std::make_unique<Route>(endpoint, number, name)).first->second;
}

Route* Domain::find_route(std::uint32_t number) const noexcept {
  const auto found = routes_.find(number);
  return found != routes_.end() ? found->second.get() : nullptr;
}

void Domain::remove_route(std::uint32_t number) noexcept { routes_.erase(number); }

void Domain::retry_later(const Route& route) {
  retrying_.push_back(route.number);
  wake_by(real_clock().now() + retry_interval);
}

void Domain::on_time() {
  for (const std::uint32_t number : std::exchange(retrying_, {})) {
    if (Route* route = find_route(number)) route->ask_again();
  }
}

void Domain::on_letter(PeerId from, Subject subject, std::uint32_t addressee, Bytes body) {
  if (subject == Subject::hello) return on_hello(addressee, body);
  if (subject == Subject::last_word) {
    const auto [endpoint, mailboxes] = WireReader(body).get<Mailboxes>();
    if (endpoint == 0 || endpoint > last_endpoint || endpoints.contains(endpoint)) return;
    for (std::uint32_t index = 0; index < std::min<std::size_t>(mailboxes, limits::contexts); ++index)
      discard_all_in(first_mailbox_of(endpoint) + index);
    return;
  }
  Route* route = find_route(addressee);
  if (route == nullptr || !route->on_letter(from, subject, body)) answer_for_closed(from, subject, body);
  if (subject == Subject::farewell && !body.empty())
    mail(from, Subject::last_word, 0, {body.begin(), body.end()});
}

void Domain::on_hello(std::uint32_t endpoint, Bytes body) {
  const std::optional<Card> card = Card::read(body);
  if (!card) return;
  const auto found = endpoints.find(endpoint);
  if (found != endpoints.end() && found->second != nullptr && !found->second->is_connected()) {
    found->second->route_from(*card).welcome(*card);
  } else {
    mail(add_peer(card->engine), Subject::farewell, card->route);
  }
}

// Whoever thinks that it has reached an endpoint must learn that this has gone.
void Domain::answer_for_closed(PeerId from, Subject subject, Bytes body) {
  if (subject == Subject::ready) {
    mail(from, Subject::farewell, WireReader(body).get<std::uint32_t>());
  } else if (subject == Subject::accept || subject == Subject::welcome) {
    if (const auto card = Card::read(body)) mail(add_peer(card->engine), Subject::farewell, card->route);
  }
}

void Domain::on_peer_end(PeerId peer) {
  for (const auto& [number, route] : routes_) route->on_peer_end(peer);
}

void Domain::on_cut_off(const Error& cause) {
  cut_off = cause;
  for (const auto& [number, endpoint] : endpoints) {
    if (endpoint != nullptr) endpoint->doom_receives(nullptr, Errc::peer_failed);
  }
}

void Domain::on_forgetting() {
  if (claims != 0 || engine().statistics().waiting_messages != 0) return;
  for (const auto& [number, endpoint] : endpoints) {
    if (endpoint != nullptr) endpoint->forget_unused_routes();
  }
}

}  // namespace weft::ofi
