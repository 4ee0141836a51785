#pragma once

#include <memory>

#include "base/wire.hpp"

namespace weft::rpc {

/// Owns calls, and keeps those that are over with the room in their `letter`, so that a short call allocates
/// nothing.
template <class Call>
class Spares {
 public:
  /// It is as its last user has left it.
  [[nodiscard]] Call& take() {
    if (free_.empty()) [[unlikely]] {
      free_.reserve(2 * std::bit_floor(all_.size() + 1));  // So that give_back() cannot fail.
      return *all_.emplace_back(std::make_unique<Call>());
    }
    Call& call = *free_.back();
    free_.pop_back();
    return call;
  }

  void give_back(Call& call) noexcept {
    if (call.letter.capacity() > most_room) call.letter = Blob();
    free_.push_back(&call);
  }

 private:
  static constexpr std::size_t most_room = 16 * kib;

  std::vector<std::unique_ptr<Call>> all_;
  std::vector<Call*> free_;
};

}  // namespace weft::rpc
