#pragma once

#include "base/function_ref.hpp"
#include "fabric/engine.hpp"
#include "fuzz/harness/puppets.hpp"

namespace weft::fuzz {

/// Runs both ends of a face in one thread, with the fuzzer between their engines. While it lives, each
/// stand-alone engine is made here: with a puppet link, no helper thread, and doors that are no sockets.
/// Every dial finds the engine that was made first.
class Stage : Pinned {
 public:
  /// One call of the program at either end.
  using Act = FunctionRef<void(std::uint8_t action)>;

  Stage() noexcept;
  ~Stage();

  // After either of these, all connections have ended.
  /// Lets the ends hear each other, and returns the input that says the same.
  [[nodiscard]] Input rehearse(std::uint8_t variant, const std::vector<std::uint8_t>& actions, Act act);
  /// The ends hear only what the input says. Its first record is the variant.
  void perform(const Input& input, Act act);

  // For the stand-ins.
  [[nodiscard]] std::unique_ptr<fabric::Engine> make_engine();
  [[nodiscard]] const fabric::Address& first_address() const { return actors_.front().engine->address(); }
  std::deque<Blob> cards;  ///< Of the side doors, by port.

 private:
  struct Actor {
    PuppetLink* link = nullptr;  // Null once it has gone.
    fabric::Engine* engine = nullptr;
  };
  struct End {
    [[nodiscard]] bool is_open() const noexcept {
      return actor->link != nullptr && connection->receiver != nullptr;
    }

    Actor* actor;
    PuppetConnection* connection;
  };

  bool on_poll(Actor& actor);
  bool answer_dials(Actor& caller);
  void turn();
  void hang_up();

  std::deque<Actor> actors_;  // An engine's id is its place, from 1.
  std::vector<End> ends_;     // Those of one connection differ in the lowest bit of their place.
  int polls_ = 0;             // Since the last turn.
  bool is_turning_ = false;
  bool is_over_ = false;
};

}  // namespace weft::fuzz
