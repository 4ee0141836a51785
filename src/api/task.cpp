#include "api/task.hpp"

#include <fmt/core.h>

#include "api/endpoint.hpp"

namespace weft::api {
namespace {

using exported::guarded;
using exported::report;
using fabric::Access;
using fabric::Buffer;
using fabric::Element;
using fabric::Operator;
using fabric::PeerId;

// In the order of weft_op.
constexpr std::array operators{Operator::sum, Operator::band, Operator::bor,    Operator::bxor,
                               Operator::min, Operator::max,  Operator::replace};

constexpr std::size_t first_operation_size = offsetof(weft_operation, expected) + sizeof(std::uint64_t);
static_assert(first_operation_size == 80 && sizeof(weft_completion) == 24 && sizeof(weft_key) == 32);
static_assert(PeerId{WEFT_ANY_PEER} == fabric::no_peer);

bool is_atomic(const weft_operation& asked) noexcept {
  return asked.kind == WEFT_UPDATE || asked.kind == WEFT_COMPARE_SWAP;
}

// A newer caller may have fields that we lack. They do no harm while they are zero.
bool is_understood(const weft_operation& asked) noexcept {
  if (asked.size < first_operation_size) return false;
  const Bytes newer(reinterpret_cast<const std::byte*>(&asked + 1), asked.size - sizeof asked);
  return asked.kind >= WEFT_SEND && asked.kind <= WEFT_FLUSH && asked.op < operators.size() &&
         std::ranges::all_of(newer, [](std::byte byte) { return byte == std::byte{}; });
}

const char* mistake_in(const weft_operation& asked, const fabric::Engine& engine) noexcept {
  if (!is_understood(asked)) return "libweft " WEFT_VERSION " does not know this operation";
  const bool receives = asked.kind == WEFT_RECEIVE || asked.kind == WEFT_RECEIVE_NOTICE;
  if (!engine.knows(PeerId{asked.peer}) && (!receives || asked.peer != WEFT_ANY_PEER))
    return asked.peer == WEFT_ANY_PEER ? "only a receive takes any_peer" : "this endpoint has no such peer";
  if (!receives && asked.tag == WEFT_ANY_TAG) return "only a receive takes any_tag";
  if (asked.kind >= WEFT_PUT && asked.kind != WEFT_FLUSH && asked.key == nullptr)
    return "the region's key is missing";
  if (is_atomic(asked)) {
    const bool is_word = (asked.length == 4 || asked.length == 8) && (asked.offset & (asked.length - 1)) == 0;
    if (!is_word) return "an atomic's offset must be a multiple of its size, which is 4 or 8";
    if (asked.kind == WEFT_UPDATE) return nullptr;
  }
  const bool reads = asked.kind == WEFT_SEND || asked.kind == WEFT_PUT || asked.kind == WEFT_PUT_AND_NOTIFY;
  return asked.length != 0 && (reads ? asked.source : asked.result) == nullptr ? "the buffer is null"
                                                                               : nullptr;
}

Element element_of(const weft_operation& asked) noexcept {
  if (asked.length == 4) return asked.is_signed != 0 ? Element::int32 : Element::uint32;
  return asked.is_signed != 0 ? Element::int64 : Element::uint64;
}

}  // namespace

template <class Base>
Base& Task::become() noexcept {
  Base& operation = held_.emplace<Ours<Base>>();
  operation_ = &operation;
  return operation;
}

void Task::post(weft_endpoint& endpoint, const weft_operation& asked, Manner manner, Context context) {
  mistake_ = mistake_in(asked, endpoint.engine());
  if (mistake_ != nullptr || endpoint.is_closed) [[unlikely]] {
    asked_ = {.peer = WEFT_ANY_PEER};
    operation_->outcome = mistake_ != nullptr ? Errc::invalid : Errc::peer_closed;
    return;
  }
  asked_ = {.peer = asked.peer, .tag = asked.tag, .length = asked.length};
  if (asked.kind == WEFT_SEND) {
    send(endpoint.engine(), asked, manner, context);
  } else if (asked.kind == WEFT_RECEIVE) {
    receive(endpoint, asked, context);
  } else if (asked.kind == WEFT_RECEIVE_NOTICE) {
    receive(endpoint, asked, static_cast<std::uint64_t>(region_of(*asked.key).key));
  } else {
    access(endpoint, asked, manner);
  }
}

void Task::send(fabric::Engine& engine, const weft_operation& asked, Manner manner, Context context) {
  const fabric::Envelope envelope{context, asked.tag, fabric::stamped_source};
  const Buffer data = Buffer::of(asked.source, asked.length);
  const auto delivery = manner == Manner::blocking ? fabric::Delivery::now : fabric::Delivery::may_gather;
  if (engine.try_send(PeerId{asked.peer}, envelope, data, delivery)) return;
  auto& send = become<fabric::Send>();
  send.envelope = envelope;
  send.data = data;
  send.peer = PeerId{asked.peer};
  engine.post(send, delivery);
}

void Task::receive(weft_endpoint& endpoint, const weft_operation& asked, std::uint64_t context) {
  fabric::Engine& engine = endpoint.engine();
  const PeerId from{asked.peer};
  // Only a connection tells of the peer's end.
  if (from != fabric::no_peer && engine.link_to(from).empty()) engine.wake(from);
  auto& receive = become<fabric::Receive>();
  receive.pattern = {context, asked.tag, asked.tag == WEFT_ANY_TAG ? UINT64_MAX : 0,
                     from == fabric::no_peer ? fabric::any_source : static_cast<std::int32_t>(asked.peer)};
  receive.data = Buffer::of(asked.result, asked.length);
  const PeerId anybody = endpoint.is_in_job() ? fabric::every_peer : endpoint.proxy;
  receive.depends_on = from == fabric::no_peer ? anybody : from;
  receive.message.peer = from;
  engine.post(receive);
}

void Task::access(weft_endpoint& endpoint, const weft_operation& asked, Manner manner) {
  fabric::Engine& engine = endpoint.engine();
  const PeerId peer{asked.peer};
  const fabric::RemoteRegion region =
      asked.kind == WEFT_FLUSH ? fabric::RemoteRegion{} : region_of(*asked.key);
  const Buffer source = Buffer::of(asked.source, asked.length);
  const bool is_fenced = !endpoint.fences.empty() && std::erase(endpoint.fences, peer) != 0;
  if (asked.kind == WEFT_PUT && manner == Manner::blocking && !is_fenced &&
      engine.try_put(peer, region, asked.offset, source)) {
    return;
  }

  auto& access = become<Access>();
  access.peer = peer;
  access.region = region;
  access.target = {asked.offset, asked.length};
  access.source = source;
  access.result = Buffer::of(asked.result, asked.length);
  access.is_confirmed = manner == Manner::started;
  access.is_fenced = is_fenced;
  if (asked.kind == WEFT_PUT_AND_NOTIFY) access.notice = asked.tag;
  if (asked.kind == WEFT_GET) access.kind = Access::Kind::get;
  if (asked.kind == WEFT_FLUSH) access.kind = Access::Kind::flush;
  if (is_atomic(asked)) {
    access.kind = asked.kind == WEFT_UPDATE ? Access::Kind::update : Access::Kind::compare_swap;
    access.op = operators[asked.op];
    access.element = element_of(asked);
    access.fetches = asked.result != nullptr;
    store(operands_.data(), asked.operand);
    store(operands_.data() + asked.length, asked.expected);
    access.source = Buffer::of(operands_.data(), operands_.size());
  }
  engine.post(access);
  // One that was wrong from the start has fenced nothing.
  if (is_fenced && access.outcome == Errc::out_of_range) endpoint.fences.push_back(peer);
}

void Task::cancel(fabric::Engine& engine) {
  if (auto* send = std::get_if<Ours<fabric::Send>>(&held_)) engine.cancel(*send);
  if (auto* receive = std::get_if<Ours<fabric::Receive>>(&held_)) engine.cancel(*receive);
}

void Task::call_when_done(fabric::Engine& engine, void (*callback)(weft_request&),
                          weft_request& owner) noexcept {
  callback_ = callback;
  owner_ = &owner;
  std::visit(
      [this]<class Base>(Ours<Base>& ours) {
        ours.task = this;
        ours.on_done = [](fabric::Operation& operation) {
          const Task& task = *static_cast<Ours<Base>&>(operation).task;
          task.callback_(*task.owner_);
        };
      },
      held_);
  if (is_done()) engine.complete(*operation_, operation_->outcome);
}

int Task::conclude(weft_endpoint& endpoint, weft_completion* completion) const noexcept {
  weft_completion done = asked_;
  if (const auto* receive = std::get_if<Ours<fabric::Receive>>(&held_)) {
    const fabric::MessageInfo& message = receive->message;
    done = {.peer = static_cast<std::uint32_t>(message.peer),
            .tag = message.envelope.tag,
            .length = message.size};
  }
  if (completion != nullptr && completion->size >= sizeof done) {
    done.size = completion->size;
    *completion = done;
  }
  const Errc outcome = operation_->outcome;
  return outcome == Errc::ok ? 0 : guarded([&] { return report(outcome, explain(endpoint, done)); });
}

std::string Task::explain(weft_endpoint& endpoint, const weft_completion& done) const {
  if (mistake_ != nullptr) return mistake_;
  if (operation_->outcome == Errc::cancelled) return "the operation was cancelled";
  if (done.peer == WEFT_ANY_PEER) return "this endpoint has been closed";
  const std::string peer = endpoint.name_of(PeerId{done.peer});
  switch (operation_->outcome) {
    case Errc::truncated:
      return fmt::format("{} sent {} bytes, and the buffer holds {}", peer, done.length, asked_.length);
    case Errc::stale_key:
      return peer + " has no region with this key, or no longer";
    case Errc::out_of_range:
      return "an access does not lie inside the region of " + peer;
    case Errc::denied:
      return "an access would write to a read-only region of " + peer;
    case Errc::no_memory:
      return peer + " has no memory left for an access";
    case Errc::invalid:
      return peer + " cannot do an access of this kind";
    default:
      return endpoint.explain_end_of(PeerId{done.peer});
  }
}

}  // namespace weft::api
