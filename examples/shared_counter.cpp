// Each worker thread draws its next piece of work from one counter, so the faster ones do more.
// Rank 0 owns the counter, but has no code to serve it.
//
//     weft run -n 8 shared_counter

#include <algorithm>
#include <array>
#include <cstddef>
#include <future>
#include <iostream>
#include <weft/weft.hpp>

constexpr weft::Tag key_tag = 0;
constexpr std::uint64_t pieces = 10'000;

struct Board {
  std::uint64_t next_piece;
  std::array<std::uint32_t, pieces> times_done;
};

void work(const weft::Endpoint& job, const weft::Remote& board) {
  for (;;) {
    const auto piece =
        job.fetch_update<std::uint64_t>(board, offsetof(Board, next_piece), weft::Op::add, 1).value();
    if (piece >= pieces) return;
    const std::uint64_t tally = offsetof(Board, times_done) + piece * sizeof(std::uint32_t);
    job.update<std::uint32_t>(board, tally, weft::Op::add, 1).value();
  }
}

void join_in(const weft::Endpoint& job) {
  weft::Remote board{.owner = weft::Peer{0}, .key = {}};
  job.receive(board.owner, key_tag, board.key).value();

  std::array<std::future<void>, 4> workers;
  for (auto& worker : workers) worker = std::async(std::launch::async, [&] { work(job, board); });
  for (auto& worker : workers) worker.get();
  job.flush(board.owner).value();
  job.barrier().value();
}

void own(const weft::Endpoint& job) {
  Board board{};
  const weft::Region region = job.expose(board).value();
  for (std::uint32_t rank = 1; rank < job.size(); ++rank)
    job.send(weft::Peer{rank}, key_tag, region.key()).value();

  job.barrier().value();
  std::cout << std::ranges::count(board.times_done, 1) << " of " << pieces
            << " pieces were done exactly once\n";
}

int main() try {
  const weft::Endpoint job = weft::Endpoint::join().value();
  if (job.size() < 2) throw std::runtime_error("this takes two ranks or more: weft run -n 8");
  if (job.rank() == 0) {
    own(job);
  } else {
    join_in(job);
  }
} catch (const std::exception& problem) {
  std::cerr << "shared_counter: " << problem.what() << '\n';
  return 1;
}
