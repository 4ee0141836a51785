#include "ofi/letters.hpp"

namespace weft::ofi {

Blob Card::write() const {
  return WireWriter()
      .put_sized(engine.bytes())
      .put(name)
      .put(std::array{endpoint, first_mailbox, mailboxes, route, counts_accesses ? 1U : 0U})
      .put_sized(private_data)
      .take();
}

std::optional<Card> Card::read(Bytes bytes) {
  WireReader in(bytes);
  Result<fabric::Address> engine = fabric::Address::parse(in.get_sized());
  const auto name = in.get<Name>();
  const auto [endpoint, first_mailbox, mailboxes, route, counts] = in.get<std::array<std::uint32_t, 5>>();
  Blob private_data = in.get_blob();
  if (!engine || !in.ok() || (name.version != 4 && name.version != 6) || mailboxes > limits::contexts ||
      route > INT32_MAX || private_data.size() > limits::private_data) {
    return std::nullopt;
  }
  return Card{std::move(*engine), name,  endpoint,    first_mailbox,
              mailboxes,          route, counts != 0, std::move(private_data)};
}

}  // namespace weft::ofi
