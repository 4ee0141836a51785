#pragma once

#include "base/listening_socket.hpp"
#include "base/pinned.hpp"
#include "base/poller.hpp"
#include "base/shared_memory.hpp"
#include "ofi/addressing/name.hpp"

namespace weft::ofi {

/// The names in an address vector that the user's processes on one host share. The first to open it makes the
/// memory, and hands it to the others over an abstract socket, so no file is left behind.
class SharedTable final : Watcher, Pinned {
 public:
  /// It waits for the process that has made the table, and so must not be called with an engine held.
  /// Returns 0 or -errno. With a capacity of zero, the table must exist.
  [[nodiscard]] int open(std::string_view label, std::size_t capacity, Duration patience);
  /// Both with the poller's engine held.
  [[nodiscard]] Result<> serve(Poller& poller);
  ~SharedTable() override;

  /// Its index, or nothing if the table is full.
  [[nodiscard]] std::optional<std::size_t> append(const Name& name) noexcept;
  /// Nothing beyond the last that is written.
  [[nodiscard]] std::optional<Name> at(std::size_t index) const noexcept;
  /// What fi_av_attr calls `map_addr`: the address of each entry in turn.
  [[nodiscard]] fi_addr_t* addresses() const noexcept;

 private:
  struct Slot;

  [[nodiscard]] int create(std::size_t capacity);
  [[nodiscard]] int map();
  [[nodiscard]] Slot* slots() const noexcept;
  void on_ready(int fd) override;

  Fd memory_;
  Mapping mapping_;
  std::size_t capacity_ = 0;
  ListeningSocket listener_;
  Poller* poller_ = nullptr;
};

}  // namespace weft::ofi
