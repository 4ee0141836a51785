#pragma once

#include "fabric/door.hpp"
#include "fabric/engine.hpp"

// An engine outside any job, which strangers with the user's key may call, and which may call them.
//
// A caller becomes a peer by itself, and its first message says who it is (see `stamped_source`). An engine
// that outlives its peers must Engine::forget() them; a Referee hears of each one's end.
namespace weft::joining {

struct Standalone {
  /// It has no peers and no helper yet.
  std::unique_ptr<fabric::Engine> engine;
  UserKey key;
  /// Where others find it, with the real port, and this host's name in place of 0.0.0.0. Blank with no door.
  fabric::Url door;
};

/// With a `door` such as tcp://host:port it listens there; port 0 takes a free one. It blocks only to look up
/// that host's name. Even with none, whoever has the engine's address and the key can reach it.
[[nodiscard]] Result<Standalone> make_standalone(const Settings& settings,
                                                 std::optional<std::string_view> door = std::nullopt);

/// A peer that fails when the engine's proxy does, or no_peer if it has none. A receive from any stranger can
/// depend on it, and so not wait for callers that can no longer come. Send it nothing.
[[nodiscard]] fabric::PeerId add_proxy_as_peer(fabric::Engine& engine);

/// Finds the engine behind a door. It never blocks, not even for a name server, and is waited for or calls
/// back like any operation. Give its answer to Engine::add_peer().
///
/// All but answer() needs the engine held. It must be done before it, or the engine, is destroyed.
class Dial : public fabric::Operation, Pinned {
 public:
  /// It may be done on return. `limit` is for each of the host's IP addresses.
  void start(fabric::Engine& engine, std::string_view door, const UserKey& key,
             Duration limit = std::chrono::seconds(15));
  /// Completes it with `cancelled`, unless it is done.
  void cancel(fabric::Engine& engine);

  /// Once done. The code, which is also the outcome, is `invalid` for what is no URL, `denied` for another
  /// key, and `unreachable` if nobody answers there.
  [[nodiscard]] const Result<fabric::Address>& answer() const noexcept { return answer_; }
  /// Whether an `unreachable` is for want of any answer from the host, and not a refusal.
  [[nodiscard]] bool met_silence() const noexcept { return met_silence_; }

 private:
  void finish(fabric::Engine& engine, Result<fabric::Address> answer);

  std::unique_ptr<fabric::Knock> knock_;
  Result<fabric::Address> answer_ = Failure(Error{});
  bool met_silence_ = false;
};

}  // namespace weft::joining
