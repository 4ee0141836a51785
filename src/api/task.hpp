#pragma once

#include <weft/abi.h>

#include <variant>

#include "fabric/engine.hpp"

namespace weft::api {

/// A region's notices have its key for their context, which is never one of these.
enum Context : std::uint64_t { messages, barriers };

[[nodiscard]] inline fabric::RemoteRegion region_of(const weft_key& key) noexcept {
  return {fabric::RegionKey{key.words[0]}, key.words[1], key.words[2]};
}
[[nodiscard]] inline weft_key key_of(const fabric::RemoteRegion& region) noexcept {
  return {{static_cast<std::uint64_t>(region.key), region.size, region.native_key}};
}

/// One operation of the ABI, as the engine does it. All but the constructor need the engine held.
class Task : Pinned {
 public:
  enum class Manner : std::uint8_t { blocking, started };

  void post(weft_endpoint& endpoint, const weft_operation& asked, Manner manner, Context context = messages);
  void cancel(fabric::Engine& engine);
  /// Once done. Returns the ABI's code. `completion` may be null.
  int conclude(weft_endpoint& endpoint, weft_completion* completion) const noexcept;

  [[nodiscard]] bool is_done() const noexcept { return operation_->is_done(); }
  void explain_wait(fabric::Explanation& to) const {
    std::visit([&](const auto& operation) { to.needs(operation); }, held_);
  }
  /// Has `callback(owner)` called by the engine's progress when it is done, which it may be already.
  void call_when_done(fabric::Engine& engine, void (*callback)(weft_request& owner),
                      weft_request& owner) noexcept;

 private:
  /// Lets the engine's callback find its way back here.
  template <class Base>
  struct Ours : Base {
    Task* task;
  };

  template <class Base>
  Base& become() noexcept;
  void send(fabric::Engine& engine, const weft_operation& asked, Manner manner, Context context);
  void receive(weft_endpoint& endpoint, const weft_operation& asked, std::uint64_t context);
  void access(weft_endpoint& endpoint, const weft_operation& asked, Manner manner);
  [[nodiscard]] std::string explain(weft_endpoint& endpoint, const weft_completion& done) const;

  // A plain operation is one that was done, or wrong, before the engine had to keep it.
  std::variant<Ours<fabric::Operation>, Ours<fabric::Send>, Ours<fabric::Receive>, Ours<fabric::Access>>
      held_;
  fabric::Operation* operation_ = &std::get<0>(held_);
  weft_completion asked_;
  const char* mistake_ = nullptr;
  std::array<std::byte, 16> operands_;
  void (*callback_)(weft_request&);
  weft_request* owner_;
};

}  // namespace weft::api
