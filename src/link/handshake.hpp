#pragma once

#include <optional>

#include "link/link.hpp"

namespace weft::link {

/// Two engines prove to each other that they hold the listener's key, and agree on capabilities.
/// No I/O happens here.
///
///     dialler                         listener
///     hello (ids, nonce, record,  ->
///            errand)
///                                 <-  hello, proof
///     proof                       ->
///                                 <-  verdict
///
/// A proof covers both hellos and the prover's role, so it cannot be replayed or reflected.
///
/// A stranger who knows only where the listener is first makes an inquiry, as `nobody` and dialling `nobody`.
/// The verdict then holds the listener's card, which says how to reach its engine, and the connection ends.
class Handshake {
 public:
  static constexpr std::uint16_t wire_version = 1;
  static constexpr std::size_t longest_message = 1024;

  static constexpr EngineId nobody{0};

  /// `dialled` is empty on the listening side. The errand is for the listener's link, and means nothing here.
  Handshake(const Context& context, const Capabilities& ours, std::optional<EngineId> dialled,
            Bytes errand = {});

  /// The dialler's first message.
  [[nodiscard]] const Blob& opening() const noexcept { return our_hello_; }

  /// Takes the other side's next message and returns the reply, which is empty at the end.
  [[nodiscard]] Result<Blob> answer(Bytes message);

  /// On the listening side, send verdict() now. On the dialling side, the verdict was yes.
  [[nodiscard]] bool is_complete() const noexcept { return step_ == Step::complete; }
  [[nodiscard]] static Blob verdict(bool welcome, Bytes card = {});
  /// The verdict that calling again is no use, and that the dialler should try its next link.
  [[nodiscard]] static Blob refusal(std::string_view reason);
  /// The dialler has the listener's proof, and has not been told yes.
  [[nodiscard]] bool awaits_verdict() const noexcept { return step_ == Step::verdict; }
  [[nodiscard]] bool was_turned_down() const noexcept { return step_ == Step::turned_down; }
  /// What came with the verdict, or on the listening side the dialler's errand.
  [[nodiscard]] const Blob& card() const noexcept { return card_; }

  [[nodiscard]] bool we_dialled() const noexcept { return we_dialled_; }
  [[nodiscard]] EngineId remote() const noexcept { return remote_; }
  [[nodiscard]] const Capabilities& agreed() const noexcept { return capabilities_; }

 private:
  enum class Step : std::uint8_t { hello, proof, verdict, complete, turned_down };

  Result<> read_hello(Bytes hello);
  Result<> check_proof(WireReader& in) const;
  [[nodiscard]] Blob statement(bool by_dialler) const;

  Key key_;
  EngineId remote_;
  Capabilities capabilities_;
  bool we_dialled_;
  Step step_ = Step::hello;
  Blob our_hello_;
  Blob their_hello_;
  Blob card_;
};

}  // namespace weft::link
