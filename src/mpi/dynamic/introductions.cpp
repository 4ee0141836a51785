#include "mpi/dynamic/introductions.hpp"

#include <algorithm>

#include "mpi/pt2pt/transfer.hpp"

namespace weft::mpi {
namespace {

using fabric::PeerId;

struct Card {
  fabric::Address address;
  Key key;
  Acquaintance acquaintance;
};

std::vector<Card> read_cards(Bytes introduction) {
  std::vector<Card> cards;
  for (WireReader in(introduction); !in.at_end();) {
    auto address = fabric::Address::parse(in.get_sized());
    const auto key = in.get<Key>();
    Acquaintance acquaintance{in.get<std::int32_t>(), in.get_text()};
    if (!address || !in.ok() || acquaintance.rank < 0)
      raise(ErrorClass::other, "what the other side has sent does not describe a group of processes");
    cards.push_back({std::move(*address), key, std::move(acquaintance)});
  }
  return cards;
}

void connect_to_all(std::span<const PeerId> guests, fabric::Entry& entry) {
  const auto is_settled = [](PeerId guest) {
    return !engine().link_to(guest).empty() || engine().ended_among(guest) == guest;
  };
  for (const PeerId guest : guests) {
    if (!is_settled(guest)) engine().wake(guest);
  }
  for (const PeerId guest : guests) engine().wait(entry, [&] { return is_settled(guest); });
}

}  // namespace

Blob introduce(const Group& group) {
  WireWriter out;
  const fabric::Entry entry = engine().enter();
  for (const PeerId member : group.members()) {
    const Acquaintance known = acquaintance(member);
    out.put_sized(engine().address_of(member).bytes()).put(engine().key_of(member));
    out.put<std::int32_t>(known.rank).put_text(known.neighbourhood);
  }
  return out.take();
}

Ref<const Group> admit(Bytes introduction) {
  std::vector<Card> cards = read_cards(introduction);
  if (cards.empty()) return Group::empty();
  std::vector<PeerId> members;
  std::vector<PeerId> guests;
  int rank = undefined;

  fabric::Entry entry = engine().enter();
  for (Card& card : cards) {
    if (card.address.engine() == engine().address().engine()) rank = static_cast<int>(members.size());
    const PeerId member = members.emplace_back(engine().add_peer(card.address, card.key));
    if (!is_guest(member)) continue;
    add_guest(member, std::move(card.acquaintance));
    guests.push_back(member);
  }
  const auto group = make_ref<Group>(std::move(members), rank);
  forget_unheld_guests();
  connect_to_all(guests, entry);
  return group;
}

}  // namespace weft::mpi
