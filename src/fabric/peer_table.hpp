#pragma once

#include <set>
#include <unordered_map>

#include "fabric/address.hpp"
#include "fabric/links.hpp"
#include "fabric/protocol/peer.hpp"

namespace weft::fabric {

/// Knows every peer's address, and makes its state and its one connection on first use.
/// Links are tried in order. When two engines dial each other at once, the lower id's call wins.
class PeerTable final : Pinned {
 public:
  PeerTable(Exchange& exchange, const Links& links, const Clock& clock, Duration longest_shortage,
            link::EngineId self);
  ~PeerTable();

  /// What link number `index` reports to.
  [[nodiscard]] link::Owner& owner_for_link(std::size_t index);

  /// The same engine gets the same id, until it is forgotten. `key` is for one that holds another than ours.
  PeerId add(const Address& address, const std::optional<Key>& key = {});
  /// See Engine::forget().
  void forget(PeerId id);

  [[nodiscard]] bool knows(PeerId id) const noexcept {
    return index_of(id) < peers_.size() && !vacant_.contains(id);
  }
  [[nodiscard]] const Address& address_of(PeerId id) const noexcept { return addresses_[index_of(id)]; }
  [[nodiscard]] std::optional<Key> key_of(link::EngineId engine) const;
  /// Null if the peer has not been used.
  [[nodiscard]] Peer* find(PeerId id) const noexcept { return peers_[index_of(id)].get(); }
  /// Those that have been used.
  template <class Visitor>
  void for_each(const Visitor& visit) const {
    for (const std::unique_ptr<Peer>& peer : peers_) {
      if (peer) visit(*peer);
    }
  }
  /// Starts connecting, the first time.
  [[nodiscard]] Peer& use(PeerId id);
  /// Without connecting.
  void end(PeerId id, Error cause);

  /// The first link that would be tried, or null.
  [[nodiscard]] const link::Link* likely_link(PeerId id) const;
  /// Why one of our links has not become the peer's, as a clause.
  [[nodiscard]] std::string why_not(PeerId id, const link::Link& link) const;

  /// Dials again where the time has come, and erases the forgotten that have ended.
  void attend(Instant now);
  [[nodiscard]] Duration time_to_next_redial() const noexcept;

  /// Takes a step towards closing every connection, and accepts no more. Returns whether all have ended.
  bool wind_down();
  void end_all(const Error& cause);

 private:
  class LinkOwner;
  struct Dial {
    std::size_t link = 0;
    bool in_flight = false;
    int refusals = 0;
    Instant again_at;
    std::string failures;
  };
  struct Shortage {
    Instant first_miss;
    Instant last_miss;
  };

  static std::size_t index_of(PeerId id) noexcept { return static_cast<std::size_t>(id); }
  Peer& materialise(PeerId id);
  PeerId place(const Address& address);
  void erase_forgotten();
  void erase(PeerId id);
  void recount_ends() noexcept;
  void dial(PeerId id);
  void note_failure(PeerId id, const Error& cause);
  link::Receiver* on_connection(std::size_t link, link::EngineId remote, link::Connection& connection,
                                bool we_dialled);
  void on_dial_failed(link::EngineId remote, const Error& cause);
  void on_link_lost(std::size_t link, const Error& cause);
  void on_call_missed(const Error& cause);

  std::vector<std::unique_ptr<Peer>> peers_;
  Exchange& exchange_;
  const Links& links_;
  const Clock& clock_;
  Duration longest_shortage_;
  link::EngineId self_;
  std::vector<std::unique_ptr<LinkOwner>> owners_;
  std::vector<Address> addresses_;
  std::unordered_map<link::EngineId, PeerId> ids_;
  std::unordered_map<link::EngineId, Key> other_keys_;
  std::map<PeerId, Dial> dials_;
  std::map<std::pair<PeerId, const link::Link*>, std::string> failed_dials_;
  std::set<PeerId> forgotten_;  // But still connected.
  std::set<PeerId> vacant_;
  std::optional<Shortage> shortage_;
  bool is_closing_ = false;
};

}  // namespace weft::fabric
