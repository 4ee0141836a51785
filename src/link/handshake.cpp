#include "link/handshake.hpp"

#include <fmt/core.h>

namespace weft::link {
namespace {

constexpr std::uint32_t magic = 0x74666557;  // "Weft"
using Nonce = std::array<std::byte, 16>;

enum class Verdict : std::uint8_t { not_now, yes, not_by_this_link };

}  // namespace

Handshake::Handshake(const Context& context, const Capabilities& ours, std::optional<EngineId> dialled,
                     Bytes errand)
    : key_(dialled ? context.owner.key_of(*dialled).value_or(context.key) : context.key),
      remote_(dialled.value_or(EngineId{})),
      capabilities_(ours),
      we_dialled_(dialled.has_value()) {
  WireWriter hello;
  hello.put(magic).put(wire_version).put(context.self).put(make_random<Nonce>());
  encode(ours, hello);
  our_hello_ = hello.put_sized(errand).take();
}

Result<Blob> Handshake::answer(Bytes message) {
  WireReader in(message);
  WireWriter reply;
  Result<> outcome;
  if (step_ == Step::hello && we_dialled_) {
    outcome = read_hello(in.get_sized()).and_then([&] { return check_proof(in); });
    reply.put(prove(key_, statement(true)));
    step_ = Step::verdict;
  } else if (step_ == Step::hello) {
    outcome = read_hello(message);
    reply.put_sized(our_hello_).put(prove(key_, statement(false)));
    step_ = Step::proof;
  } else if (step_ == Step::proof) {
    outcome = check_proof(in);
    if (outcome) step_ = Step::complete;
  } else if (const auto verdict = Verdict{in.get<std::uint8_t>()}; verdict == Verdict::yes) {
    card_.assign(message.begin() + 1, message.end());
    step_ = Step::complete;
  } else {
    step_ = Step::turned_down;
    outcome = verdict == Verdict::not_by_this_link
                  ? fail(Errc::unreachable, fmt::format("it has refused, saying \"{}\"", in.get_text()))
                  : fail(Errc::try_again, "the peer turned the connection down");
  }
  return outcome.map([&] { return reply.take(); });
}

Blob Handshake::verdict(bool welcome, Bytes card) {
  return WireWriter().put(welcome ? Verdict::yes : Verdict::not_now).put_raw(card).take();
}

Blob Handshake::refusal(std::string_view reason) {
  return WireWriter().put(Verdict::not_by_this_link).put_text(reason).take();
}

Result<> Handshake::read_hello(Bytes hello) {
  WireReader in(hello);
  if (in.get<std::uint32_t>() != magic) return fail(Errc::bad_frame, "the other end does not speak Weft");
  // Later versions speak down to earlier ones, so only a version before the first is wrong.
  if (const auto version = in.get<std::uint16_t>(); version < wire_version) {
    return fail(Errc::bad_frame,
                fmt::format("the peer speaks wire version {}, we speak {}", version, wire_version));
  }
  const auto sender = in.get<EngineId>();
  std::ignore = in.get<Nonce>();
  const auto theirs = decode_capabilities(in);
  if (!theirs) return Failure(theirs.error());
  if (we_dialled_ && remote_ != nobody && sender != remote_)
    return fail(Errc::unreachable, "another process has the peer's address");

  remote_ = sender;
  card_ = in.get_blob();
  capabilities_ = negotiate(capabilities_, *theirs);
  their_hello_.assign(hello.begin(), hello.end());
  return {};
}

Result<> Handshake::check_proof(WireReader& in) const {
  if (verify(key_, statement(!we_dialled_), in.get<Proof>())) return {};
  return fail(Errc::denied, "the peer holds another key");
}

Blob Handshake::statement(bool by_dialler) const {
  return WireWriter()
      .put<std::uint8_t>(by_dialler ? 1 : 0)
      .put_sized(we_dialled_ ? our_hello_ : their_hello_)
      .put_sized(we_dialled_ ? their_hello_ : our_hello_)
      .take();
}

}  // namespace weft::link
