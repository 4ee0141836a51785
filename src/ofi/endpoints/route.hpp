#pragma once

#include "ofi/transfers/sender.hpp"

namespace weft::ofi {

/// From one endpoint of ours to one name: how that is found and greeted, and the order in which operations go
/// there. After its end, a connectionless endpoint's route calls again when it is next used.
/// It needs the engine held.
class Route : Pinned {
 public:
  Route(Endpoint& owner, std::uint32_t own_number, const Name& their_name) noexcept
      : number(own_number), endpoint(owner), name(their_name) {}

  /// Whether a message may go to the engine now, with no operation to keep its place.
  [[nodiscard]] bool is_clear() const noexcept { return is_clear_; }
  /// It was open, and the peer ended with no farewell.
  [[nodiscard]] bool has_died() const noexcept { return has_died_; }
  [[nodiscard]] bool is_unused() const noexcept {
    return state_ == State::idle && operations == 0 && listings == 0;
  }
  [[nodiscard]] bool is_greeting() const noexcept { return state_ == State::greeting; }
  [[nodiscard]] const Error& cause() const noexcept { return cause_; }

  // These are for an open one.
  [[nodiscard]] PeerId peer() const noexcept { return peer_; }
  [[nodiscard]] std::uint32_t mailboxes() const noexcept { return mailboxes_; }
  [[nodiscard]] bool counts_accesses() const noexcept { return counts_accesses_; }
  [[nodiscard]] static bool needs_ticket(Lane lane, std::uint64_t flags, std::uint64_t data) noexcept {
    return lane == Lane::tagged && (flags & FI_REMOTE_CQ_DATA) != 0 && data >= note::first_ticket - 1;
  }
  /// For the first mailbox, and data that needs no ticket.
  [[nodiscard]] fabric::Envelope envelope(Lane lane, std::uint64_t tag, std::uint64_t flags,
                                          std::uint64_t data) const noexcept {
    const bool has_data = (flags & FI_REMOTE_CQ_DATA) != 0;
    const bool is_tagged = lane == Lane::tagged;
    const std::uint32_t note = !has_data ? note::none : is_tagged ? static_cast<std::uint32_t>(data) + 1 : 1;
    return {context_of(first_mailbox_, lane, note), is_tagged ? tag : data, their_number_};
  }
  /// For any message. Completion data that is too long for its envelope is sent ahead.
  [[nodiscard]] fabric::Envelope address(Lane lane, std::uint32_t mailbox_index, std::uint64_t tag,
                                         std::uint64_t flags, std::uint64_t data);
  void tell(const AccessNews& news);

  /// What a completion gives as its source.
  [[nodiscard]] fi_addr_t source();
  void on_address_removed() noexcept;

  void enqueue(Outgoing& operation);
  void withdraw(Outgoing& operation) noexcept { waiting_.erase(operation); }
  void on_finished(bool had_started);

  /// Calls the name.
  void call(Bytes private_data = {});
  void ask_again();
  /// Answers a `hello`, with `reject` if another that goes by this name is still there.
  void welcome(const Card& card);
  /// After a `connect`, whose `accept` the caller sends.
  void expect_ready(const Card& card);
  void say_farewell();

  /// False if the letter is for an earlier life of the route.
  [[nodiscard]] bool on_letter(PeerId from, Subject subject, Bytes body);
  void on_peer_end(PeerId peer);

  const std::uint32_t number;
  Endpoint& endpoint;
  const Name name;
  std::vector<Name> aliases;
  std::size_t operations = 0;
  std::size_t listings = 0;  ///< By how many addresses the endpoint finds it.

 private:
  enum class State : std::uint8_t { idle, asking, greeting, open, ended };
  using Queue = List<Outgoing, &Outgoing::route_hook>;

  void ask();
  void on_card(const Result<Blob>& answer);
  void give_up_or_retry(std::string_view why);
  [[nodiscard]] bool reach(const fabric::Address& engine);
  [[nodiscard]] bool adopt(const Card& card);
  void open();
  void end(Errc code, std::string_view why, const Blob* rejection = nullptr);
  void advance();
  [[nodiscard]] bool must_wait(std::uint64_t kind, std::uint64_t flags) const noexcept;

  bool is_clear_ = false;
  bool has_died_ = false;
  bool has_been_open_ = false;
  bool counts_accesses_ = false;
  State state_ = State::idle;
  PeerId peer_ = fabric::no_peer;
  std::uint32_t first_mailbox_ = 0;
  std::uint32_t mailboxes_ = 0;
  std::int32_t their_number_ = 0;
  std::uint32_t tickets_ = 0;
  fi_addr_t source_ = FI_ADDR_NOTAVAIL;

  Queue waiting_;
  std::size_t under_way_ = 0;
  std::uint64_t last_kind_ = 0;

  std::unique_ptr<fabric::Knock> inquiry_;
  Instant ask_until_;
  Blob private_data_;
  Error cause_;
};

}  // namespace weft::ofi
