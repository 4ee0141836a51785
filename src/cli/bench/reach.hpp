#pragma once

#include "cli/bench/pattern.hpp"
#include "fabric/engine.hpp"

namespace weft::cli {

/// The benchmark's accesses to the other rank's memory, one at a time and each to remote completion.
/// The first failure sticks, and ends every loop.
class Reach {
 public:
  enum class Kind : std::uint8_t { put, get, fetch_add, compare_swap };

  /// The region holds a counter, which starts at zero, and from here on the data.
  static constexpr std::size_t data_offset = cache_line;

  Reach(fabric::Engine& engine, fabric::Entry& entry, fabric::PeerId peer,
        const fabric::RemoteRegion& region);

  /// Returns how long the rounds took. The atomics take no size.
  [[nodiscard]] Result<Duration> time(Kind kind, std::size_t size, std::uint64_t rounds, Coverage coverage);

 private:
  void put(Coverage coverage);
  void get(Coverage coverage);
  void count(fabric::Access::Kind how);
  void finish(fabric::Access::Kind kind, const fabric::Span& target);
  void expect(bool is_right, const char* access);

  fabric::Engine& engine_;
  fabric::Entry& entry_;
  fabric::Access access_{};
  Blob outgoing_;
  Blob incoming_;
  std::uint64_t puts_ = 0;
  std::uint64_t counter_ = 0;
  Result<> state_;
};

}  // namespace weft::cli
