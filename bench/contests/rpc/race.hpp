// What the contenders have in common. Each has a server in a child process, with one thread for its handlers,
// and a client whose one thread keeps `depth` calls under way.
//
// A call sends a 32-byte Note and gets one back with the next stamp. A `write` also gives the server a block,
// and a `read` gets one from it. A block has the call's stamp in its first and last words, which the receiver
// checks.
#pragma once

#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

namespace race {

enum class Kind : std::uint64_t { plain, write, read };

struct Note {
  Kind kind;
  std::uint64_t stamp;
  std::uint64_t lane;
  std::uint64_t unused;
};

inline constexpr std::size_t block_size = 1 << 20;
inline constexpr std::size_t bulk_depth = 4;

struct Block {
  void stamp(std::uint64_t value) { words.front() = words.back() = value; }
  [[nodiscard]] bool has_stamp(std::uint64_t value) const {
    return words.front() == value && words.back() == value;
  }

  std::vector<std::uint64_t> words = std::vector<std::uint64_t>(block_size / sizeof(std::uint64_t), 1);
};

struct Row {
  std::string_view name;
  Kind kind;
  std::size_t depth;
};

inline constexpr std::array rows{Row{"call-32", Kind::plain, 1}, Row{"rate-32", Kind::plain, 64},
                                 Row{"write-1m", Kind::write, bulk_depth},
                                 Row{"read-1m", Kind::read, bulk_depth}};

/// `serve(announce)` never returns, and calls `announce(address)` once it listens.
template <class Serve>
std::string start_server(const Serve& serve) {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) return "";
  if (::fork() == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    serve([&](const std::string& address) { return ::write(ends[1], address.data(), address.size()); });
  }
  ::close(ends[1]);
  std::array<char, 100> address{};
  return ::read(ends[0], address.data(), address.size() - 1) > 0 ? address.data() : "";
}

/// A Client has `start(note)`, and `finish(note)`, which waits for the call on that note's lane and checks
/// it. Returns microseconds per call, or 0 if a call went wrong.
template <class Client>
double measure(Client& client, const Row& row, std::chrono::milliseconds span) {
  using Clock = std::chrono::steady_clock;
  std::vector<Note> notes;
  const Clock::time_point start = Clock::now();
  for (std::size_t lane = 0; lane < row.depth; ++lane)
    client.start(notes.emplace_back(Note{row.kind, lane + 1, lane, 0}));
  std::size_t calls = 0;
  for (bool goes_on = true; goes_on; calls += row.depth) {
    goes_on = Clock::now() - start < span;
    for (Note& note : notes) {
      if (!client.finish(note)) return 0;
      note.stamp += row.depth;
      if (goes_on) client.start(note);
    }
  }
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count() / static_cast<double>(calls);
}

template <class Client, class Serve>
int main(int argc, char** argv, const Serve& serve) {
  using namespace std::chrono_literals;
  for (const Row& row : rows) {
    if (argc != 2 || row.name != argv[1]) continue;
    Client client(start_server(serve), row);
    const double time = measure(client, row, 200ms) != 0 ? measure(client, row, 500ms) : 0;
    std::printf("row %s %s\n", argv[1], time != 0 ? std::to_string(time).c_str() : "wrong");
    std::fflush(stdout);
    ::_exit(0);  // After a wrong call, others are still under way.
  }
  return 2;
}

}  // namespace race
