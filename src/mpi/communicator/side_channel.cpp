#include "mpi/communicator/side_channel.hpp"

#include "mpi/communicator/context.hpp"
#include "mpi/pt2pt/transfer.hpp"

namespace weft::mpi {
namespace {

// FNV-1a, since processes that were built apart must get the same.
std::uint64_t hash_of(std::string_view text) noexcept {
  std::uint64_t hash = 0xCBF2'9CE4'8422'2325;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100'0000'01B3;
  return hash;
}

void finish(const fabric::Send& send) {
  fabric::Entry entry = engine().enter();
  engine().wait(entry, send);
  if (send.outcome != Errc::ok) throw problem_with(send);
}

}  // namespace

SideChannel::SideChannel(Channel channel, std::string_view tag) noexcept
    : context_(static_cast<std::uint64_t>(parentless_context) + static_cast<std::uint64_t>(channel)),
      tag_(hash_of(tag)) {}

void SideChannel::post(fabric::Send& send, fabric::PeerId to, Bytes message) const {
  const fabric::Entry entry = engine().enter();
  send.envelope = {context_, tag_, fabric::stamped_source};
  send.data = {const_cast<std::byte*>(message.data()), message.size()};
  send.peer = to;
  engine().post(send, fabric::Delivery::now);
}

void SideChannel::send(fabric::PeerId to, Bytes message) const {
  fabric::Send send;
  post(send, to, message);
  finish(send);
}

Blob SideChannel::swap(fabric::PeerId with, Bytes message) const {
  fabric::Send send;
  post(send, with, message);
  Blob answer;
  try {
    answer = receive(with);
  } catch (...) {
    fabric::Entry entry = engine().enter();
    engine().cancel(send);
    engine().wait(entry, send);
    throw;
  }
  finish(send);
  return answer;
}

Blob SideChannel::receive(fabric::PeerId from) const {
  fabric::Entry entry = engine().enter();
  fabric::Receive receive;
  receive.pattern = {context_, tag_, 0, static_cast<std::int32_t>(from)};
  receive.depends_on = from;
  std::optional<fabric::MessageInfo> message;
  const auto is_settled = [&] {
    message = engine().probe(receive.pattern);
    return message || engine().ended_among(from, context_) != fabric::no_peer;
  };
  engine().wait(entry, fabric::Explained{is_settled, [&](fabric::Explanation& to) {
                                           to.needs_message(receive.pattern, from);
                                         }});
  if (!message) throw problem_with(engine().ended_among(from, context_));

  Blob bytes(message->size);
  receive.data = {bytes.data(), bytes.size()};
  engine().post(receive);
  engine().wait(entry, receive);
  if (receive.outcome != Errc::ok) throw problem_with(receive);
  return bytes;
}

}  // namespace weft::mpi
