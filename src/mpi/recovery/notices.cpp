#include "mpi/recovery/notices.hpp"

#include <array>

#include "mpi/pt2pt/transfer.hpp"

namespace weft::mpi::recovery {
namespace {

// Far more than a ballot of a million ranks.
constexpr std::size_t longest_notice = 16 * mib;

template <class Operation>
struct Notice : Operation {
  explicit Notice(Blob bytes) : text(std::move(bytes)) {
    this->data = fabric::Buffer::of(text.data(), text.size());
  }
  Blob text;
};

void on_received(fabric::Operation& operation) {
  const std::unique_ptr<Notice<fabric::Receive>> notice(static_cast<Notice<fabric::Receive>*>(&operation));
  if (notice->outcome != Errc::ok) return;
  const fabric::Entry entry = engine().enter();
  const fabric::MessageInfo& message = notice->message;
  constexpr std::array handlers{on_revocation_notice, on_agreement_notice, on_name_notice};  // By Topic.
  if (message.envelope.tag < handlers.size())
    handlers[message.envelope.tag](message.peer, WireReader(notice->text));
  engine().flush();
}

}  // namespace

void send_notice(fabric::PeerId to, Topic topic, Blob text) {
  auto* notice = new Notice<fabric::Send>(std::move(text));
  notice->envelope = {notice_context, static_cast<std::uint64_t>(topic), 0};
  notice->peer = to;
  notice->on_done = [](fabric::Operation& sent) { delete static_cast<Notice<fabric::Send>*>(&sent); };
  engine().post(*notice, fabric::Delivery::now);
}

bool take_notices() {
  bool has_taken = false;
  while (fabric::Arrival* arrival =
             engine().claim({notice_context, 0, ~std::uint64_t{0}, fabric::any_source})) {
    auto* notice = new Notice<fabric::Receive>(Blob(std::min(arrival->size, longest_notice)));
    notice->on_done = on_received;
    engine().post_claimed(*arrival, *notice);
    has_taken = true;
  }
  return has_taken;
}

}  // namespace weft::mpi::recovery
