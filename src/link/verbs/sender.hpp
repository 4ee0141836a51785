#pragma once

#include "link/verbs/queue_pair.hpp"
#include "link/verbs/ring.hpp"
#include "link/verbs/wire.hpp"

namespace weft::link::verbs {

/// What the receiving half of a connection has to tell the peer. Every header carries it.
struct Receipt {
  std::uint32_t consumed = 0;
  std::uint32_t window = 0;
  bool is_wanted = false;
};

/// One connection's outgoing messages. A message is begun only if the peer has a receive for it, and stays in
/// its buffer until the peer has consumed it, so that a new queue pair can go on where the last one stopped.
class Sender : Pinned {
 public:
  Sender(Adapter& adapter, const Limits& agreed, Receipt& receipt)
      : adapter_(adapter), limits_(agreed), receipt_(receipt), messages_(adapter.sizes.largest_window) {}

  [[nodiscard]] Result<> allocate();

  /// Room for a frame, in the last message if that has not left yet. Null if there is none.
  [[nodiscard]] std::byte* reserve(std::size_t size) noexcept;
  [[nodiscard]] bool send_body(Bytes frame, Bytes body) noexcept;
  [[nodiscard]] bool holds_body() const noexcept { return bodies_lent_ != 0 || !unpoured_.empty(); }
  [[nodiscard]] std::size_t most_bodies_held() const noexcept;
  /// It must be the first.
  void send_welcome() noexcept { begin(Kind::welcome); }
  void send_last() noexcept { owes_last_ = true; }
  [[nodiscard]] std::uint32_t consumed() const noexcept { return consumed_; }
  [[nodiscard]] bool is_all_consumed() const noexcept { return consumed_ == begun_ && !owes_last_; }

  /// Adds what is waiting to the pair, as far as that has room.
  void pump(QueuePair& pair) noexcept;
  void add_probe(QueuePair& pair) noexcept;

  /// These two return false if the peer claims the impossible.
  [[nodiscard]] bool on_receipt(const Header& header) noexcept;
  [[nodiscard]] bool resume_after(std::uint32_t arrived) noexcept;

 private:
  struct Buffer {
    std::byte* data;
    std::uint32_t lkey;
  };
  struct Message {
    Buffer buffer;
    std::uint32_t size;
    Kind kind;
    bool wants_acknowledgement;
    Lease body;
  };

  [[nodiscard]] bool may_begin() noexcept;
  Message& begin(Kind kind) noexcept;
  static std::byte* extend(Message& message, std::size_t size) noexcept;
  void ask_for_acknowledgement(Message& message) noexcept;
  void begin_what_is_owed() noexcept;
  Result<> grow(std::uint32_t count, Need need);
  void stamp(std::byte* place, Kind kind, std::uint8_t flags) noexcept;

  Adapter& adapter_;
  const Limits limits_;
  Receipt& receipt_;
  std::vector<Slab> slabs_;
  std::vector<Buffer> free_;
  std::uint32_t buffer_count_ = 0;
  bool may_grow_ = true;
  Buffer uncounted_{};  // Cells for bare acknowledgements, and then the probe.
  std::uint32_t acknowledgements_sent_ = 0;

  // consumed_ <= next_ <= sealed_ <= begun_, but for wrapping.
  Ring<Message> messages_;
  std::uint32_t consumed_ = 0;
  std::uint32_t next_ = 0;    // For the present queue pair.
  std::uint32_t sealed_ = 0;  // Those before it have been on some pair, and must not change.
  std::uint32_t begun_ = 0;
  std::uint32_t window_ = 0;
  std::uint32_t requests_open_ = 0;
  std::uint32_t bodies_lent_ = 0;
  bool was_starved_ = false;
  bool owes_last_ = false;
  Bytes unpoured_;
};

}  // namespace weft::link::verbs
