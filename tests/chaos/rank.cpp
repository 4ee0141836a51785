// chaos_rank TRAFFIC SEED STOP_FILE recover|abort: checks every byte of seeded traffic, in rounds, until one
// has gone well after the file appeared. After a death it shrinks its communicator, if the job survives.

#include <mpi.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <string>
#include <vector>

#include "sim/dice.hpp"

namespace {

using weft::sim::Dice;
using Words = std::vector<std::uint64_t>;

constexpr int steps_in_a_round = 4;

struct RankLost {};

[[noreturn]] void give_up(const std::string& what) {
  std::printf("WRONG: %s\n", what.c_str());
  MPI_Abort(MPI_COMM_WORLD, 3);
  ::_exit(3);
}

void check(int code) {
  if (code == MPIX_ERR_PROC_FAILED || code == MPIX_ERR_PROC_FAILED_PENDING || code == MPIX_ERR_REVOKED)
    throw RankLost{};
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  give_up(text.data());
}

/// One round on one communicator. Every rank rolls the same dice.
class Round {
 public:
  Round(MPI_Comm comm, std::uint64_t seed) : comm_(comm), dice_(seed) {
    MPI_Comm_rank(comm, &rank_);
    MPI_Comm_size(comm, &size_);
  }
  Round(const Round&) = delete;
  Round& operator=(const Round&) = delete;
  /// After a failure, the communicator must have been revoked.
  ~Round() {
    for (MPI_Request& request : requests_) MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (window_ != MPI_WIN_NULL) MPI_Win_free(&window_);
  }

  void two_sided() {
    roll({1, 500, 12'000, 70'000});
    const int hop = 1 + static_cast<int>(dice_.below(size_));
    const int from = (rank_ + size_ - hop) % size_;
    const int tag = ++steps_;
    in_.assign(count_, 0);
    check(MPI_Irecv(in_.data(), count_, MPI_UINT64_T, dice_.percent(30) ? MPI_ANY_SOURCE : from, tag, comm_,
                    requests_.data()));
    const auto send = dice_.percent(20) ? MPI_Issend : MPI_Isend;
    check(send(out_.data(), count_, MPI_UINT64_T, (rank_ + hop) % size_, tag, comm_, &requests_[1]));
    for (MPI_Request& request : requests_) check(MPI_Wait(&request, MPI_STATUS_IGNORE));
    expect(in_, words_of(from), "a message");
  }

  void collective() {
    roll({1, 300, 20'000});
    const int root = static_cast<int>(dice_.below(size_));
    const bool is_blocking = dice_.percent(70);
    const auto finish = [&](int code) {
      check(code);
      check(MPI_Wait(requests_.data(), MPI_STATUS_IGNORE));
    };
    Words expected;
    if (const std::uint64_t which = dice_.below(3); which == 0) {
      in_ = out_;
      finish(is_blocking ? MPI_Bcast(in_.data(), count_, MPI_UINT64_T, root, comm_)
                         : MPI_Ibcast(in_.data(), count_, MPI_UINT64_T, root, comm_, requests_.data()));
      expected = words_of(root);
    } else if (which == 1) {
      in_.assign(count_, 0);
      finish(is_blocking ? MPI_Allreduce(out_.data(), in_.data(), count_, MPI_UINT64_T, MPI_SUM, comm_)
                         : MPI_Iallreduce(out_.data(), in_.data(), count_, MPI_UINT64_T, MPI_SUM, comm_,
                                          requests_.data()));
      for (int i = 0; i < count_; ++i)
        expected.push_back(size_ * (salt_ + i) + (std::uint64_t{1} << 32) * size_ * (size_ - 1) / 2);
    } else {
      const int each = count_ / size_;
      in_.assign(std::size_t{1} * each * size_, 0);
      finish(is_blocking
                 ? MPI_Alltoall(out_.data(), each, MPI_UINT64_T, in_.data(), each, MPI_UINT64_T, comm_)
                 : MPI_Ialltoall(out_.data(), each, MPI_UINT64_T, in_.data(), each, MPI_UINT64_T, comm_,
                                 requests_.data()));
      for (int i = 0; i < each * size_; ++i) expected.push_back(word_of(i / each, rank_ * each + i % each));
    }
    expect(in_, expected, "a collective's result");
  }

  // The first word of rank 0 counts visits, so that an update which is lost or doubled shows.
  void one_sided() {
    roll({1, 500, 30'000});
    const MPI_Aint bytes = MPI_Aint{8} * (1 + count_);
    exposed_.assign(1 + count_, 0);
    std::uint64_t* base = exposed_.data();
    check(dice_.percent(50)
              ? MPI_Win_create(base, bytes, 8, MPI_INFO_NULL, comm_, &window_)
              : MPI_Win_allocate(bytes, 8, MPI_INFO_NULL, comm_, static_cast<void*>(&base), &window_));
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(comm_, &handler);
    MPI_Win_set_errhandler(window_, handler);
    base[0] = 0;
    const int next = (rank_ + 1) % size_;
    check(MPI_Win_fence(0, window_));
    check(MPI_Put(out_.data(), count_, MPI_UINT64_T, next, 1, count_, MPI_UINT64_T, window_));
    check(MPI_Win_fence(MPI_MODE_NOSUCCEED, window_));
    expect(Words(base + 1, base + 1 + count_), words_of((rank_ + size_ - 1) % size_), "a put");

    static const std::uint64_t one = 1;
    for (int visit = 0; visit < steps_in_a_round; ++visit) {
      in_.assign(count_, 0);
      check(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window_));
      check(MPI_Get(in_.data(), count_, MPI_UINT64_T, next, 1, count_, MPI_UINT64_T, window_));
      check(MPI_Win_unlock(next, window_));
      expect(in_, out_, "a get");
      check(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window_));
      check(MPI_Accumulate(&one, 1, MPI_UINT64_T, 0, 0, 1, MPI_UINT64_T, MPI_SUM, window_));
      check(MPI_Win_unlock(0, window_));
    }
    check(MPI_Win_fence(MPI_MODE_NOSUCCEED, window_));
    expect({base[0]}, {rank_ == 0 ? one * steps_in_a_round * size_ : 0}, "a counter");
    check(MPI_Win_free(&window_));
  }

 private:
  void roll(std::initializer_list<int> counts) {
    count_ = dice_.one_of(counts) + static_cast<int>(dice_.below(8));
    salt_ = dice_.next();
    out_ = words_of(rank_);
  }
  [[nodiscard]] std::uint64_t word_of(int rank, int index) const {
    return salt_ + index + (std::uint64_t{1} << 32) * rank;
  }
  [[nodiscard]] Words words_of(int rank) const {
    Words words(count_);
    for (int index = 0; index < count_; ++index) words[index] = word_of(rank, index);
    return words;
  }
  static void expect(const Words& got, const Words& expected, const std::string& what) {
    if (got != expected) give_up(what + " has a wrong byte");
  }

  MPI_Comm comm_;
  Dice dice_;
  int rank_ = 0;
  int size_ = 0;
  int steps_ = 0;
  int count_ = 0;
  std::uint64_t salt_ = 0;
  Words out_;
  Words in_;
  Words exposed_;
  std::array<MPI_Request, 2> requests_{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Win window_ = MPI_WIN_NULL;
};

constexpr int went_well = 1;
constexpr int may_stop = 2;

int play_round(MPI_Comm comm, const std::string& traffic, std::uint64_t seed) {
  Round round(comm, seed);
  try {
    if (traffic == "one-sided") round.one_sided();
    for (int step = 0; step < steps_in_a_round; ++step) {
      if (traffic == "two-sided") round.two_sided();
      if (traffic == "collective") round.collective();
    }
    return went_well;
  } catch (const RankLost&) {
    MPIX_Comm_revoke(comm);
    return 0;
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  MPI_Init(nullptr, nullptr);
  MPI_Comm comm = MPI_COMM_WORLD;
  if (std::string(argv[4]) == "recover") MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  std::printf("rank %d is process %d;\n", rank, ::getpid());

  Dice dice(std::stoull(argv[2]));
  for (int state = 0; state != (went_well | may_stop);) {
    state = ::access(argv[3], F_OK) == 0 ? may_stop : 0;
    state |= play_round(comm, argv[1], dice.next());
    if (MPIX_Comm_agree(comm, &state) == MPI_SUCCESS && (state & went_well) != 0) continue;
    check(MPIX_Comm_shrink(comm, &comm));
    state = 0;
  }
  int size = 0;
  MPI_Comm_size(comm, &size);
  check(MPI_Finalize());
  std::printf("finished as one of %d\n", size);
}
