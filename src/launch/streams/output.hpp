#pragma once

#include <sys/ioctl.h>

#include <array>
#include <atomic>
#include <thread>

#include "base/pinned.hpp"
#include "launch/io.hpp"
#include "launch/streams/line_merger.hpp"

namespace weft::launch {

/// Carries the ranks' output to ours, in whole lines. It has a thread of its own, so that a reader
/// that stalls holds up the ranks' writes but never the watch over the job.
class Output : Pinned {
 public:
  /// What a rank writes to. `error` is empty if our two streams are one file: sharing keeps their order.
  struct Ends {
    Fd output;
    Fd error;
  };

  /// What the launcher's own two streams are like. Every host gives its ranks the same.
  struct Style {
    [[nodiscard]] static Style ours(bool tags_lines);

    bool tags_lines = false;
    bool is_one_file = false;
    std::array<std::optional<winsize>, 2> terminals;

    static auto fields(auto& self) {
      return std::tie(self.tags_lines, self.is_one_file, self.terminals[0], self.terminals[1]);
    }
  };

  explicit Output(const Style& style);
  /// Writes to `sinks` instead of our own streams, and closes them after the last line.
  Output(const Style& style, Ends sinks);
  ~Output() { finish(Duration::zero()); }

  /// Before start().
  [[nodiscard]] Result<Ends> connect(int rank);
  /// The same, for what another host has merged and tagged already.
  [[nodiscard]] Result<Ends> connect_host() { return connect_both(std::nullopt); }
  [[nodiscard]] Result<> start();

  /// Writes out the rest. Processes that the ranks left behind get `linger` to close their ends.
  void finish(Duration linger);
  /// The same, without waiting for it.
  void wind_down(Duration linger);

  // After finish().
  /// Why some output was lost, if it was and somebody still wanted it.
  [[nodiscard]] const std::optional<Error>& failure() const noexcept { return failure_; }
  /// Ends the line that a rank left unfinished on standard error, if any.
  void make_room_for_message();

 private:
  struct Sink {
    int fd;
    std::optional<winsize> terminal;
    LineMerger lines;
  };
  struct Source {
    Fd fd;
    Sink* sink;
    std::size_t stream;
  };

  Result<Ends> connect_both(std::optional<int> rank);
  Result<Fd> connect(std::optional<int> rank, Sink& sink);
  void relay();
  [[nodiscard]] std::optional<Instant> next_due() const;
  /// Returns how many bytes came.
  std::size_t read_from(Source& source);
  void write_to(Sink& sink);
  static void close(Source& source);
  Sink& error_sink() noexcept { return sinks_[is_one_file_ ? 0 : 1]; }

  bool tag_lines_;
  bool is_one_file_;
  Ends own_sinks_;
  std::array<Sink, 2> sinks_;
  std::vector<Source> sources_;
  Pipe stop_;  // Its write end is closed to wake the thread.
  std::atomic<Instant> stop_at_{Instant::max()};
  std::optional<Error> failure_;
  std::thread thread_;
};

}  // namespace weft::launch
