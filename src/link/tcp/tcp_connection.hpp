#pragma once

#include <array>
#include <optional>

#include "link/link.hpp"
#include "link/tcp/replay_buffer.hpp"
#include "link/tcp/ticker.hpp"

namespace weft::link::tcp {

class TcpConnection;

/// What the connections of one link share.
struct Commons {
  /// A socket that has been silent for this long is given up, which leaves the other half for finding a new
  /// one.
  [[nodiscard]] Duration socket_patience() const noexcept { return host_timeout / 2; }
  [[nodiscard]] Duration slow_tick() const noexcept { return host_timeout / 32; }

  Poller& poller;
  Ticker& ticker;
  Duration host_timeout;
  std::vector<TcpConnection*> unsettled;  ///< Those with bytes to write, or trouble to deal with.
  std::uint64_t round = 1;                ///< Counts polls and flushes.
  bool needs_sweeping = false;            ///< A connection or a dial has ended.
};

/// Frames on a byte stream, which outlives the sockets that carry it. Small frames are gathered, so that a
/// burst costs few system calls; a body goes between the socket and its owner's memory with no copy.
///
/// Every frame says how much of the other direction has been heard. A bare prefix says so when there is no
/// frame to ride on, but only after a body, the end, or much else.
class TcpConnection final : public Connection, Watcher {
 public:
  static constexpr std::size_t max_frame = aligned_header + 64 * kib;

  /// Finds the connection a new socket, or ends it.
  class Keeper {
   public:
    virtual ~Keeper() = default;
    /// `was_silent`: the other host has left the socket unanswered for socket_patience().
    virtual void on_broken(bool was_silent) = 0;
  };

  TcpConnection(Commons& commons, Keeper& keeper, const Capabilities& agreed, Fd socket)
      : Connection(agreed), commons_(commons), keeper_(keeper), socket_(std::move(socket)) {}
  ~TcpConnection() override { drop(); }

  void open(Receiver& receiver);

  std::byte* reserve(std::size_t size) noexcept override;
  void commit(Delivery delivery) noexcept override;
  void flush() noexcept override;
  bool send_body(Bytes frame, Bytes body) noexcept override;
  [[nodiscard]] bool holds_body() const noexcept override { return out_.bodies() != 0; }
  [[nodiscard]] std::size_t bodies_held() const noexcept override { return out_.bodies(); }
  [[nodiscard]] std::size_t most_bodies_held() const noexcept override { return out_.bodies(); }
  void skip_body() noexcept override { body_place_ = nullptr; }
  [[nodiscard]] bool copy_bodies(Bytes memory) noexcept override { return out_.copy_bodies(memory); }
  void close() noexcept override;
  void drop() noexcept override;

  /// Reads once and delivers. Returns whether anything happened.
  bool receive();
  /// Writes what it can and deals with trouble. Returns whether anything happened.
  bool settle();
  /// Whether the link may take the connection off its `unsettled` list, which it then must.
  bool leave_unsettled() noexcept;

  /// A socket that is read directly while spinning is faster outside the poller.
  void set_watched(bool watched) noexcept;
  void watch_for_room() noexcept;
  /// Gives up a socket whose other host is silent. Returns whether it needs another look even if nothing more
  /// is sent.
  bool check_on_host();

  /// Resets the socket, if there is one. Returns how much has been heard, which is where the peer must go on.
  std::uint64_t suspend() noexcept;
  /// Goes on, over a new socket, from what the peer has heard.
  void resume(Fd socket, std::uint64_t heard_by_peer);
  void end(Error cause);

  [[nodiscard]] bool is_suspended() const noexcept { return !socket_; }
  [[nodiscard]] bool is_closing() const noexcept { return is_closing_; }
  [[nodiscard]] bool has_ended() const noexcept { return has_ended_; }

 private:
  /// Precedes each frame. The body, if any, follows the frame.
  struct Prefix {
    std::uint32_t frame_size;
    std::uint32_t body_size;  ///< With no frame: `bare` or `last`.
    std::uint64_t heard;
  };
  static constexpr std::uint32_t bare = 0;  // An acknowledgement, which is no part of the stream.
  static constexpr std::uint32_t last = 1;  // The stream ends here.

  enum class Trouble : std::uint8_t { none, reset, silence, peer_has_closed };

  void on_ready(int fd) override;
  [[nodiscard]] bool has_unsent() const noexcept {
    return socket_ && (out_.unwritten() != 0 || told_ < to_tell_ || !receipt_left_.empty());
  }
  std::byte* start_frame(std::size_t frame_size, std::size_t body_size) noexcept;
  void append_frame() noexcept;
  bool write_some() noexcept;
  bool write_stream() noexcept;
  bool write_receipt() noexcept;
  std::size_t write(std::span<iovec> parts) noexcept;
  void take_up_socket() noexcept;
  void join_unsettled() noexcept;
  void note_trouble() noexcept;
  void give_up_socket();
  void deliver();
  void deliver(const Prefix& prefix, Bytes frame);
  void end_if_both_have_closed();
  void fill_body(std::size_t count);

  static constexpr std::size_t in_size = 2 * (sizeof(Prefix) + max_frame);

  Commons& commons_;
  Keeper& keeper_;
  Fd socket_;
  Receiver* receiver_ = nullptr;

  ReplayBuffer out_;
  std::uint64_t last_round_written_ = 0;
  Prefix receipt_{};
  Bytes receipt_left_;

  std::unique_ptr<std::byte[]> in_ = std::make_unique_for_overwrite<std::byte[]>(in_size);
  std::size_t in_start_ = 0;
  std::size_t in_end_ = 0;
  std::size_t body_missing_ = 0;
  std::byte* body_place_ = nullptr;  // Where that goes. Null if it is skipped.

  // Positions in the incoming stream. A frame counts once it is whole, and a body byte by byte.
  std::uint64_t heard_ = 0;
  std::uint64_t told_ = 0;
  std::uint64_t to_tell_ = 0;

  Trouble trouble_ = Trouble::none;
  bool is_unsettled_ = false;
  bool is_watched_ = false;
  bool watches_room_ = false;
  bool is_closing_ = false;
  bool has_heard_last_ = false;
  bool has_ended_ = false;
};

}  // namespace weft::link::tcp
