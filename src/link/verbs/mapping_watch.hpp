#pragma once

#include <array>
#include <mutex>

#include "base/bytes.hpp"
#include "base/fd.hpp"
#include "base/function_ref.hpp"
#include "base/pinned.hpp"

namespace weft::link::verbs {

/// Hears from the kernel, by userfaultfd, when watched memory is unmapped, moved or emptied. No fault is ever
/// diverted. A mapping can have one such watcher only, so a process has one of these, which any thread may
/// use.
class MappingWatch : Pinned {
 public:
  struct Range {
    [[nodiscard]] static Range of(Bytes memory) noexcept {
      const auto start = reinterpret_cast<std::uintptr_t>(memory.data());
      return {start, start + memory.size()};
    }
    [[nodiscard]] bool overlaps(const Range& other) const noexcept {
      return start < other.end && other.start < end;
    }
    [[nodiscard]] bool covers(const Range& other) const noexcept {
      return start <= other.start && other.end <= end;
    }

    std::uintptr_t start;
    std::uintptr_t end;
  };

  /// Null if the system does not allow it.
  [[nodiscard]] static MappingWatch* of_this_process();

  /// False unless all of it is private and anonymous. Other memory can lose its pages with no word to us.
  [[nodiscard]] bool watch(Range range) const;

  /// False while a change has happened that changes_since() may not report yet. It is a system call.
  [[nodiscard]] bool is_settled() const noexcept;
  /// Reports the changes after the first `seen`, and counts them in. Too many are reported as one, of
  /// everything.
  void changes_since(std::uint64_t& seen, FunctionRef<void(Range)> report);

 private:
  explicit MappingWatch(Fd events) noexcept : events_(std::move(events)) {}

  [[nodiscard]] static MappingWatch* start();
  [[noreturn]] void listen() noexcept;

  Fd events_;
  // A thread that unmaps waits until its event is read, perhaps inside free(). So whoever holds this lock
  // must neither allocate nor free. It is held from before the read, so that the thread cannot outrun the
  // entry.
  std::mutex mutex_;
  std::uint64_t count_ = 0;
  std::array<Range, 256> latest_{};
};

}  // namespace weft::link::verbs
