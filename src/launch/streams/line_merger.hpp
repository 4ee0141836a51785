#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "base/clock.hpp"

namespace weft::launch {

/// Merges several streams of text into one without mixing their lines. It does no I/O.
///
/// An unfinished line is held back, until it looks like a prompt or is too long to hold. Its stream then
/// has the floor, and the others wait for the end of that line.
class LineMerger {
 public:
  static constexpr Duration prompt_delay = std::chrono::milliseconds(50);
  /// After this the others get their turn, on a new line: a row of dots must not hide them for hours.
  static constexpr Duration longest_wait = std::chrono::seconds(5);
  static constexpr std::size_t most_held = 256 * kib;

  /// Returns the stream's number. Each of its lines will start with `tag`.
  std::size_t add_stream(std::string tag);

  void feed(std::size_t stream, std::string_view text, Instant now);
  void close(std::size_t stream) { streams_[stream].closed = true; }
  /// Whether to stop reading this stream for now.
  [[nodiscard]] bool is_full(std::size_t stream) const { return streams_[stream].held.size() >= most_held; }

  /// What may be written now.
  [[nodiscard]] std::string take(Instant now);
  /// When take() will have more, even if nothing is fed.
  [[nodiscard]] std::optional<Instant> next_due() const;
  /// Whether the last thing taken did not end its line.
  [[nodiscard]] bool is_mid_line() const noexcept { return floor_.has_value(); }

 private:
  struct Stream {
    std::string tag;
    std::string held;
    Instant held_since;
    bool closed = false;
  };

  [[nodiscard]] bool must_wait(std::size_t stream) const;
  void emit(std::size_t stream, std::size_t size, Instant now, std::string& out);

  std::vector<Stream> streams_;
  std::optional<std::size_t> floor_;
  Instant floor_since_;
};

}  // namespace weft::launch
