#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <vector>
#include <weft/rpc.hpp>

namespace weft::soak {

using Word = std::uint32_t;
using Words = std::vector<Word>;

/// What this rank has done.
struct Tally {
  std::uint64_t messages = 0;
  std::uint64_t collectives = 0;
  std::uint64_t accesses = 0;
  std::uint64_t objects = 0;
  std::uint64_t calls = 0;
  std::uint64_t clients = 0;
  std::uint64_t bytes = 0;
};

/// One round of one rank. All ranks roll the same numbers in the same order.
struct Round {
  /// From 0 to `most` words, with each power of two equally likely.
  [[nodiscard]] int size_up_to(int most);
  /// Data that differs with the round, the rank and the place.
  [[nodiscard]] Word word_of(int author, std::size_t place) const;
  [[nodiscard]] Words data_of(int author, int size) const;
  /// Ends the job unless it is the start of that rank's data.
  void check(std::span<const Word> data, int author, const char* what) const;
  void require(bool holds, const char* what) const;

  std::uint32_t number;
  int rank;
  int ranks;
  Tally& tally;
  std::mt19937 dice{number};
};

void send_messages(Round& round);
void run_collectives(Round& round);
void use_a_window(Round& round);

/// Rank 0 serves, and the others call it, with a new client every few rounds.
class Calls {
 public:
  /// Collective.
  explicit Calls(int rank);
  void make(Round& round);

 private:
  std::optional<rpc::Server> server_;
  std::optional<rpc::Client> client_;
  std::string address_;
};

}  // namespace weft::soak
