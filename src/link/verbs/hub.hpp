#pragma once

#include <unordered_map>

#include "link/verbs/receives.hpp"

namespace weft::link::verbs {

/// Takes one queue pair's completions.
class Client {
 public:
  virtual ~Client() = default;
  virtual void on_completion(const ibv_wc& completion) = 0;
};

/// Some providers report a wrong opcode, and none reports one with an error, so the id tells the queues
/// apart.
[[nodiscard]] constexpr std::uint64_t id_of_send(std::uint64_t serial) noexcept { return serial << 1 | 1; }
[[nodiscard]] constexpr bool is_send(const ibv_wc& completion) noexcept {
  return (completion.wr_id & 1) != 0;
}
[[nodiscard]] constexpr std::uint64_t serial_of(const ibv_wc& completion) noexcept {
  return completion.wr_id >> 1;
}
[[nodiscard]] inline Receives::Slot& slot_of(const ibv_wc& completion) noexcept {
  return *std::bit_cast<Receives::Slot*>(completion.wr_id);
}

/// A completion queue, and a shared receive queue if the device has them. It has a fixed number of seats, so
/// that it cannot overflow even if all its connections' queues complete at once.
class Hub : Pinned {
 public:
  /// It may have fewer seats than are wanted.
  [[nodiscard]] static Result<std::unique_ptr<Hub>> open(Adapter& adapter, ibv_comp_channel* channel,
                                                         std::uint32_t seats);
  ~Hub();

  [[nodiscard]] bool has_seat() const noexcept { return free_seats_ != 0; }
  void take_seat() noexcept { --free_seats_; }
  void leave_seat() noexcept { ++free_seats_; }

  [[nodiscard]] ibv_cq* completion_queue() const noexcept { return queue_.get(); }
  /// Both are null if each queue pair needs its own.
  [[nodiscard]] ibv_srq* shared_queue() const noexcept { return shared_queue_.get(); }
  [[nodiscard]] Receives* shared_receives() noexcept { return shared_queue_ ? &*shared_receives_ : nullptr; }

  void enrol(const ibv_qp& pair, Client& client) { clients_[pair.qp_num] = &client; }
  /// Destroys the pair. Its client hears no more, and nobody is called back meanwhile.
  void retire(Owned<ibv_qp> pair) noexcept;

  /// Delivers a batch of completions. Returns whether there were any.
  bool poll();
  /// Delivers all that are there now.
  void drain();

  void arm() noexcept;
  void note_event() noexcept { is_armed_ = false; }

 private:
  explicit Hub(Adapter& adapter) noexcept : adapter_(adapter) {}

  std::size_t fetch();
  void deliver();

  Adapter& adapter_;
  std::uint32_t free_seats_ = 0;
  bool is_armed_ = false;
  Owned<ibv_cq> queue_;
  Owned<ibv_srq> shared_queue_;
  std::optional<Receives> shared_receives_;
  std::unordered_map<std::uint32_t, Client*> clients_;
  std::vector<ibv_wc> fetched_;  // An id of zero marks one that is not to be delivered.
  std::size_t delivered_ = 0;
};

}  // namespace weft::link::verbs
