#include "ofi/endpoints/handle.hpp"

#include "ofi/endpoints/contexts.hpp"
#include "ofi/transfers/tables.hpp"

namespace weft::ofi {
namespace {

constexpr std::uint64_t default_send_flags = transmit_flags & ~FI_REMOTE_CQ_DATA;
constexpr std::uint64_t default_receive_flags = FI_COMPLETION | FI_MULTI_RECV | FI_TRIGGER;

class Alias final : public EndpointHandle {
 public:
  explicit Alias(EndpointHandle& original)
      : EndpointHandle(*original.domain, original.fid.fclass, original.fid.context), original_(original) {
    endpoint = original.endpoint;
    sender = original.sender;
    mailbox = original.mailbox;
    send_flags = original.send_flags;
    receive_flags = original.receive_flags;
    is_directed = original.is_directed;
  }

 private:
  Use<EndpointHandle> original_;
};

ssize_t receive_room(EndpointHandle& handle) {
  const Entry entry = handle.engine.enter();
  return handle.mailbox != nullptr ? static_cast<ssize_t>(handle.mailbox->served_by->room()) : -FI_EOPNOTSUPP;
}

ssize_t transmit_room(EndpointHandle& handle) {
  const Entry entry = handle.engine.enter();
  return handle.sender != nullptr ? static_cast<ssize_t>(handle.sender->room()) : -FI_EOPNOTSUPP;
}

/// For a call that any handle of an endpoint passes on to that.
template <auto Member>
struct OfEndpoint;

template <class... Arguments, int (Endpoint::*Member)(Arguments...)>
struct OfEndpoint<Member> {
  static int pass_on(EndpointHandle& handle, Arguments... arguments) {
    return handle.endpoint != nullptr ? (handle.endpoint->*Member)(arguments...) : -FI_EOPNOTSUPP;
  }
};

template <auto Member>
using ViaEndpoint = Via<&OfEndpoint<Member>::pass_on>;

fi_ops_ep endpoint_table{sizeof(fi_ops_ep),
                         Via<&EndpointHandle::cancel>::call,
                         Via<&EndpointHandle::get_option>::call,
                         Via<&EndpointHandle::set_option>::call,
                         Via<&Context::open_transmit>::call,
                         Via<&Context::open_receive>::call,
                         Via<&receive_room>::call,
                         Via<&transmit_room>::call};

fi_ops_cm connection_table{sizeof(fi_ops_cm),
                           ViaEndpoint<&Endpoint::set_name>::call,
                           ViaEndpoint<&Endpoint::get_name>::call,
                           ViaEndpoint<&Endpoint::get_peer>::call,
                           ViaEndpoint<&Endpoint::connect>::call,
                           not_offered,
                           ViaEndpoint<&Endpoint::accept>::call,
                           not_offered,
                           ViaEndpoint<&Endpoint::shut_down>::call,
                           not_offered};

}  // namespace

EndpointHandle::EndpointHandle(Domain& owner, std::size_t kind, void* context)
    : Object(kind, context), engine(owner.engine()), domain(owner) {
  ops = &endpoint_table;
  cm = &connection_table;
  msg = &message_table;
  rma = &rma_table;
  tagged = &tagged_table;
  atomic = &atomic_table;
}

int EndpointHandle::bind(fid_t other, std::uint64_t flags) {
  const Entry entry = engine.enter();
  if (auto* queue = find<CompletionQueue>(other)) return bind_queue(*queue, flags);
  if (auto* counter = find<Counter>(other)) return bind_counter(*counter, flags);
  return -FI_EINVAL;
}

int EndpointHandle::bind_queue(CompletionQueue& queue, std::uint64_t flags) {
  if (&queue.domain() != domain.get()) return -FI_EDOMAIN;
  if ((flags & ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION)) != 0) return -FI_EBADFLAGS;
  std::vector<Outlet*> outlets;
  if (sender != nullptr && (flags & FI_TRANSMIT) != 0) outlets.push_back(&sender->outlet);
  if (mailbox != nullptr && (flags & FI_RECV) != 0) outlets.push_back(&mailbox->outlet);
  if (outlets.empty() || std::ranges::any_of(outlets, [](Outlet* outlet) { return bool(outlet->queue); }))
    return -FI_EINVAL;
  for (Outlet* outlet : outlets) {
    outlet->queue = Use(queue);
    outlet->implied_flags = (flags & FI_SELECTIVE_COMPLETION) != 0 ? 0 : FI_COMPLETION;
  }
  return 0;
}

int EndpointHandle::bind_counter(Counter& counter, std::uint64_t flags) {
  if (&counter.domain() != domain.get()) return -FI_EDOMAIN;
  if ((flags & ~(FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)) != 0)
    return -FI_EBADFLAGS;
  std::vector<Use<Counter>*> places;
  const auto choose = [&](Outlet& outlet, std::uint64_t messages, std::uint64_t reads, std::uint64_t writes) {
    if ((flags & messages) != 0) places.push_back(&outlet.messages);
    if ((flags & reads) != 0) places.push_back(&outlet.reads);
    if ((flags & writes) != 0) places.push_back(&outlet.writes);
  };
  if (sender != nullptr) choose(sender->outlet, FI_SEND, FI_READ, FI_WRITE);
  if (mailbox != nullptr) choose(mailbox->outlet, FI_RECV, FI_REMOTE_READ, FI_REMOTE_WRITE);
  if ((places.empty() && flags != 0) || std::ranges::any_of(places, [](auto* place) { return bool(*place); }))
    return -FI_EINVAL;
  for (Use<Counter>* place : places) *place = Use(counter);
  return 0;
}

std::uint64_t* EndpointHandle::flags_for(std::uint64_t direction) noexcept {
  direction &= FI_TRANSMIT | FI_RECV;
  return direction == FI_TRANSMIT ? &send_flags : direction == FI_RECV ? &receive_flags : nullptr;
}

int EndpointHandle::make_alias(const struct fi_alias& wanted) {
  auto alias = std::make_unique<Alias>(*this);
  std::uint64_t flags = wanted.flags;
  if (const int problem = alias->control(FI_SETOPSFLAG, &flags)) return problem;
  *wanted.fid = &alias.release()->fid;
  return 0;
}

int EndpointHandle::control(int command, void* argument) {
  if (command == FI_ALIAS) return make_alias(*static_cast<struct fi_alias*>(argument));
  const Entry entry = engine.enter();
  if (command == FI_ENABLE) return enable();
  if (command != FI_GETOPSFLAG && command != FI_SETOPSFLAG) return -FI_ENOSYS;
  auto& flags = *static_cast<std::uint64_t*>(argument);
  std::uint64_t* defaults = flags_for(flags);
  if (defaults == nullptr) return -FI_EINVAL;
  if (command == FI_GETOPSFLAG) {
    flags = *defaults;
  } else if (are_among(flags, defaults == &send_flags ? default_send_flags : default_receive_flags)) {
    *defaults = flags & ~idle_flags;
  } else {
    return -FI_EBADFLAGS;
  }
  return 0;
}

// An operation that is not found has completed, which its entry will say.
ssize_t EndpointHandle::cancel(void* context) {
  const Entry entry = engine.enter();
  const bool is_found = mailbox != nullptr && mailbox->served_by->cancel(context);
  if (!is_found && sender != nullptr) sender->cancel(context);
  return 0;
}

int EndpointHandle::get_option(int level, int name, void* value, std::size_t* size) {
  const Entry entry = engine.enter();
  if (level != FI_OPT_ENDPOINT) return -FI_ENOPROTOOPT;
  if (name == FI_OPT_MIN_MULTI_RECV && mailbox != nullptr)
    return report_option(mailbox->served_by->least_multi_receive, value, size);
  if (name == FI_OPT_CM_DATA_SIZE) return report_option(limits::private_data, value, size);
  if (name >= added::max_message_size && name <= added::max_atomic_size && endpoint != nullptr)
    return report_option(endpoint->longest_message(), value, size);
  if (name >= added::inject_message_size && name <= added::inject_atomic_size)
    return report_option(limits::inject_size, value, size);
  return -FI_ENOPROTOOPT;
}

int EndpointHandle::set_option(int level, int name, const void* value, std::size_t size) {
  if (level != FI_OPT_ENDPOINT) return -FI_ENOPROTOOPT;
  if (name == added::cuda_api_permitted) return -FI_EOPNOTSUPP;
  // WEFT_LINKS says whether shared memory is used.
  if (name == added::shared_memory_permitted)
    return size == sizeof(bool) && *static_cast<const bool*>(value) ? 0 : -FI_EOPNOTSUPP;
  std::size_t present = 0;
  std::size_t present_size = sizeof present;
  if (name == FI_OPT_CM_DATA_SIZE || get_option(level, name, &present, &present_size) != 0)
    return -FI_ENOPROTOOPT;
  if (size != sizeof present) return -FI_EINVAL;
  const auto wanted = load<std::size_t>(static_cast<const std::byte*>(value));
  // The others are limits, and a program's promise to stay below a lower one changes nothing.
  if (name != FI_OPT_MIN_MULTI_RECV) return wanted <= present ? 0 : -FI_EINVAL;
  const Entry entry = engine.enter();
  mailbox->served_by->least_multi_receive = wanted;
  return 0;
}

}  // namespace weft::ofi
