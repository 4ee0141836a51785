#include "ofi/letters.hpp"

namespace weft::ofi {

Blob Card::write() const {
  return WireWriter()
      .put_sized(engine.bytes())
      .put(name)
      .put(std::array{endpoint, first_mailbox, mailboxes, route, counts_accesses ? 1U : 0U})
      .put_sized(private_data)
      .put_sized(std::as_bytes(std::span(all_names)))
      .take();
}

std::optional<Card> Card::read(Bytes bytes) {
  WireReader in(bytes);
  Result<fabric::Address> engine = fabric::Address::parse(in.get_sized());
  const auto name = in.get<Name>();
  const auto [endpoint, first_mailbox, mailboxes, route, counts] = in.get<std::array<std::uint32_t, 5>>();
  Blob private_data = in.get_blob();
  std::vector<Name> all_names;
  for (WireReader names(in.get_sized()); names.ok() && !names.at_end();)
    all_names.push_back(names.get<Name>());
  if (!engine || !in.ok() || (name.version != 4 && name.version != 6) || mailboxes > limits::contexts ||
      route > INT32_MAX || private_data.size() > limits::private_data) {
    return std::nullopt;
  }
  return Card{std::move(*engine),  name,  endpoint,    first_mailbox,
              mailboxes,           route, counts != 0, std::move(private_data),
              std::move(all_names)};
}

}  // namespace weft::ofi
