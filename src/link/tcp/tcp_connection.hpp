#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "link/link.hpp"
#include "link/tcp/vigil.hpp"

namespace weft::link::tcp {

class TcpConnection;

/// What the connections of one link share.
struct Commons {
  Poller& poller;
  std::vector<TcpConnection*> unsettled;  ///< Those with bytes to write, or trouble to report.
  std::uint64_t round = 1;                ///< Counts polls and flushes.
  bool has_ended_connections = false;
  std::optional<Vigil> vigil;  ///< Only where no launcher reports a vanished host.
};

/// Frames on a byte stream. Small ones are gathered, so that a burst costs few system calls;
/// a body goes between the socket and its owner's memory with no copy.
class TcpConnection final : public Connection, Watcher {
 public:
  static constexpr std::size_t max_frame = aligned_header + 64 * kib;

  TcpConnection(Commons& commons, const Capabilities& agreed, Fd socket)
      : Connection(agreed), commons_(commons), socket_(std::move(socket)) {}
  ~TcpConnection() override { drop(); }

  void open(Receiver& receiver);

  std::byte* reserve(std::size_t size) noexcept override;
  void commit(Delivery delivery) noexcept override;
  void flush() noexcept override;
  bool send_body(Bytes frame, Bytes body) noexcept override;
  [[nodiscard]] bool holds_body() const noexcept override { return !body_out_.empty(); }
  void close() noexcept override;
  void drop() noexcept override;

  /// Reads once and delivers. Returns whether anything happened.
  bool receive();
  /// Writes what it can and reports trouble. Returns whether anything happened.
  bool settle();
  /// Whether the link may take the connection off its `unsettled` list, which it then must.
  bool leave_unsettled() noexcept;

  /// A socket that is read directly while spinning is faster outside the poller.
  void set_watched(bool watched) noexcept;
  void watch_for_room() noexcept;
  /// Gives up on a silent host. Returns whether it needs another look even if nothing more is sent.
  bool check_on_host();

  [[nodiscard]] bool has_ended() const noexcept { return !socket_; }

 private:
  /// Precedes each frame. The body, if any, follows the frame.
  struct Prefix {
    std::uint32_t frame_size;
    std::uint32_t body_size;
  };

  void on_ready(int fd) override;
  [[nodiscard]] bool has_unsent() const noexcept { return out_start_ != out_end_ || holds_body(); }
  bool write_some() noexcept;
  void note_written(std::size_t count) noexcept;
  void join_unsettled() noexcept;
  void note_trouble(const char* action) noexcept;
  void deliver();
  void fill_body(std::size_t count);
  void end(Error cause);

  static constexpr std::size_t buffer_size = 2 * (sizeof(Prefix) + max_frame);
  using Buffer = std::unique_ptr<std::byte[]>;

  Commons& commons_;
  Fd socket_;
  Receiver* receiver_ = nullptr;

  // The stream to write is out_[out_start_, body_at_), body_out_, out_[body_at_, out_end_).
  Buffer out_ = std::make_unique_for_overwrite<std::byte[]>(buffer_size);
  std::size_t out_start_ = 0;
  std::size_t out_end_ = 0;
  std::size_t body_at_ = 0;
  Bytes body_out_;
  std::uint64_t last_round_written_ = 0;

  Buffer in_ = std::make_unique_for_overwrite<std::byte[]>(buffer_size);
  std::size_t in_start_ = 0;
  std::size_t in_end_ = 0;
  MutableBytes body_in_;  // What is still missing of it.

  std::optional<Error> trouble_;
  bool is_unsettled_ = false;
  bool is_watched_ = false;
  bool watches_room_ = false;
  bool closing_ = false;
};

}  // namespace weft::link::tcp
