#pragma once

#include <ostream>

#include "base/wire.hpp"
#include "fabric/operation.hpp"

namespace weft {
/// For GoogleTest's messages.
std::ostream& operator<<(std::ostream& out, Errc code);
}  // namespace weft

namespace weft::sim {

/// Bytes that differ with the seed and the place, so that data from the wrong message or offset shows.
[[nodiscard]] Blob payload(std::uint64_t seed, std::size_t size);
[[nodiscard]] bool is_payload(Bytes bytes, std::uint64_t seed, std::size_t size);

enum class Spread : std::uint8_t { contiguous, scattered };

/// Memory for a message, of just the size needed.
class Storage {
 public:
  Storage(Bytes content, Spread spread);

  [[nodiscard]] fabric::Buffer buffer() noexcept;
  [[nodiscard]] Blob content() const;
  /// Spoils and frees the memory, as its owner may once the operation is done.
  void release() noexcept;

 private:
  Spread spread_;
  Blob memory_;
};

/// A send with its own data, which is gone as soon as it completes. For one thread.
struct Sent : fabric::Send {
  Sent(std::uint64_t seed, std::size_t size, Spread spread);

  /// Whether it has completed once, and so.
  [[nodiscard]] bool ended(Errc as) const noexcept { return completions == 1 && outcome == as; }

  std::uint64_t id;
  int completions = 0;
  Storage storage;
};

/// A receive with its own buffer, which is gone as soon as it completes. For one thread.
struct Received : fabric::Receive {
  Received(std::size_t capacity, Spread spread);

  [[nodiscard]] bool ended(Errc as) const noexcept { return completions == 1 && outcome == as; }
  /// Whether it has completed once, with the envelope of `sent`, all of it that fits, and nothing more.
  [[nodiscard]] bool holds(const Sent& sent) const;

  int completions = 0;
  Storage storage;
  Blob content;  ///< Of the buffer, at completion.
};

}  // namespace weft::sim
