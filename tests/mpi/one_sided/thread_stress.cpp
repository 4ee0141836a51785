// thread_stress threads|accumulates
// Work for ThreadSanitizer, which also checks its own results. It has no test framework, to build quickly.

#include <mpi.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

namespace {

using Words = std::vector<std::int64_t>;

constexpr int threads = 4;
constexpr int rounds = 12;
constexpr std::int64_t one = 1;

int rank = 0;
int size = 0;
int next = 0;
int previous = 0;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "It is not true that %s.\n", what);
  std::_Exit(1);
}

bool all_are(const Words& words, std::int64_t value) {
  return std::ranges::count(words, value) == std::ssize(words);
}

// The calls that are allowed at any time, from before MPI_Init until after MPI_Finalize.
void stay_inside(std::atomic<bool>& has_begun) {
  for (int finalized = 0; finalized == 0; has_begun.store(true, std::memory_order_relaxed)) {
    int initialized = 0;
    MPI_Finalized(&finalized);
    MPI_Initialized(&initialized);
    require(initialized >= finalized, "what is finalized was initialized");
    const double time = MPI_Wtime();
    require(MPI_Wtime() >= time, "time goes forward");
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
    int length = 0;
    MPI_Get_library_version(text.data(), &length);
    MPI_Error_string(MPI_ERR_RMA_SYNC, text.data(), &length);
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create_env(0, nullptr, &info);
    MPI_Info_set(info, "key", "value");
    MPI_Info_free(&info);
    MPI_Info_get_nkeys(MPI_INFO_ENV, &length);
    std::this_thread::yield();
  }
}

// Every other word of twice as many.
MPI_Datatype gapped(int words) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(words, 1, 2, MPI_INT64_T, &type);
  MPI_Type_commit(&type);
  return type;
}

// All threads share one communicator, and have a tag each.
void exchange_messages(int thread, int words) {
  const Words sent(2L * words, rank * threads + thread);
  Words received(words);
  std::array<MPI_Request, 2> requests{};
  MPI_Datatype type = gapped(words);
  MPI_Irecv(received.data(), words, MPI_INT64_T, MPI_ANY_SOURCE, thread, MPI_COMM_WORLD, requests.data());
  MPI_Issend(sent.data(), 1, type, next, thread, MPI_COMM_WORLD, &requests[1]);
  MPI_Type_free(&type);
  if (thread % 2 == 0) MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  for (int flag = 0; flag == 0;) MPI_Testall(2, requests.data(), &flag, MPI_STATUSES_IGNORE);
  require(all_are(received, previous * threads + thread), "a message arrives whole");

  MPI_Isend(&one, 1, MPI_INT64_T, next, threads + thread, MPI_COMM_WORLD, requests.data());
  MPI_Request_free(requests.data());
  MPI_Probe(previous, threads + thread, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Recv(received.data(), 1, MPI_INT64_T, previous, threads + thread, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void run_collectives(MPI_Comm own, int words) {
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(own, 0, -rank, &part);
  Words sums(words, 1);
  MPI_Allreduce(MPI_IN_PLACE, sums.data(), words, MPI_INT64_T, MPI_SUM, own);
  MPI_Bcast(sums.data(), words, MPI_INT64_T, 0, part);
  require(all_are(sums, size), "a sum counts every rank");
  MPI_Comm_free(&part);
}

void use_a_window_alone(MPI_Comm own) {
  MPI_Win window = MPI_WIN_NULL;
  std::int64_t* word = nullptr;
  MPI_Win_allocate(sizeof one, sizeof one, MPI_INFO_NULL, own, static_cast<void*>(&word), &window);
  *word = 0;
  MPI_Win_fence(0, window);
  MPI_Put(&one, 1, MPI_INT64_T, next, 0, 1, MPI_INT64_T, window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Accumulate(&one, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, MPI_SUM, window);
  MPI_Win_unlock(0, window);
  MPI_Barrier(own);
  require(*word == (rank == 0 ? 1 + size : 1), "a window holds what was put and added");
  MPI_Win_free(&window);
}

// A window that all threads use at once. Its first word is a counter, and each thread has a slot after that.
class CommonWindow {
 public:
  static constexpr int slot_words = 20'000;

  explicit CommonWindow(bool is_allocated) : own_(words) {
    if (is_allocated) {
      MPI_Win_allocate(words * sizeof one, sizeof one, MPI_INFO_NULL, MPI_COMM_WORLD,
                       static_cast<void*>(&base_), &window_);
    } else {
      MPI_Win_create(base_, words * sizeof one, sizeof one, MPI_INFO_NULL, MPI_COMM_WORLD, &window_);
    }
    *base_ = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock_all(0, window_);
  }

  void use(int thread, int count) const {
    const MPI_Aint slot = 1 + thread * slot_words;
    const Words sent(2L * count, count);
    Words back(count);
    std::int64_t before = -1;
    MPI_Datatype type = gapped(count);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Rput(sent.data(), 1, type, next, slot, count, MPI_INT64_T, window_, &request);
    MPI_Type_free(&type);
    MPI_Request_free(&request);
    MPI_Fetch_and_op(&one, &before, MPI_INT64_T, 0, 0, MPI_SUM, window_);
    MPI_Win_flush_all(window_);
    MPI_Rget(back.data(), count, MPI_INT64_T, next, slot, count, MPI_INT64_T, window_, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    require(before >= 0 && all_are(back, count), "a get finds what was put");
    MPI_Win_set_name(window_, "common");
    MPI_Win_sync(window_);
  }

  // With the threads of a rank locking a target each.
  void use_locks() const {
    MPI_Win_unlock_all(window_);
    std::vector<std::jthread> lockers;
    lockers.reserve(size);
    for (int target = 0; target < size; ++target) {
      lockers.emplace_back([this, target] {
        for (int round = 0; round < rounds; ++round) {
          MPI_Win_lock(round % 2 == 0 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0, window_);
          MPI_Accumulate(&one, 1, MPI_INT64_T, target, 0, 1, MPI_INT64_T, MPI_SUM, window_);
          MPI_Win_unlock(target, window_);
        }
      });
    }
  }

  void finish() {
    MPI_Barrier(MPI_COMM_WORLD);
    require(*base_ == std::int64_t{size} * rounds * (rank == 0 ? 1 + threads : 1), "every addition counts");
    MPI_Win_free(&window_);
  }

 private:
  static constexpr int words = 1 + threads * slot_words;

  Words own_;
  std::int64_t* base_ = own_.data();
  MPI_Win window_ = MPI_WIN_NULL;
};

void stress_with_threads() {
  std::array<MPI_Comm, threads> comms{};
  for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  std::array windows{CommonWindow(false), CommonWindow(true)};
  {
    std::array<std::jthread, threads> workers;
    for (int thread = 0; thread < threads; ++thread) {
      workers[thread] = std::jthread([&, thread] {
        for (int round = 0; round < rounds; ++round) {
          const int words = (round + thread) % 4 == 0 ? CommonWindow::slot_words : 1 + round;
          exchange_messages(thread, words);
          run_collectives(comms[thread], words);
          use_a_window_alone(comms[thread]);
          for (const CommonWindow& window : windows) window.use(thread, words);
        }
        MPI_Comm_free(&comms[thread]);
      });
    }
  }
  for (CommonWindow& window : windows) {
    window.use_locks();
    window.finish();
  }
}

// Each accumulate is more than a link holds, so they queue, and the end of one starts the next from inside
// progress, while the rank also serves those of the others.
void queue_long_accumulates() {
  constexpr int words = 40'000;
  constexpr int each = 2;
  constexpr int epochs = 2;
  const Words ones(words, 1);
  Words sums(words);
  Words before(words);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(sums.data(), words * sizeof one, sizeof one, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  for (int epoch = 0; epoch < epochs; ++epoch) {
    for (int i = 0; i < each; ++i) {
      for (const int target : {0, next}) {
        MPI_Accumulate(ones.data(), words, MPI_INT64_T, target, 0, words, MPI_INT64_T, MPI_SUM, window);
      }
    }
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Rget_accumulate(nullptr, 0, MPI_INT64_T, before.data(), words, MPI_INT64_T, next, 0, words,
                        MPI_INT64_T, MPI_NO_OP, window, &request);
    MPI_Win_fence(0, window);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    require(next == 0 || all_are(before, each * (epoch + 1L)), "a fetch comes after earlier accumulates");
  }
  MPI_Win_free(&window);
  require(all_are(sums, std::int64_t{epochs} * each * (rank == 0 ? size + 1 : 1)), "every accumulate counts");
}

}  // namespace

int main(int argc, char** argv) {
  const bool with_threads = argc > 1 && std::string_view(argv[1]) == "threads";
  // Relaxed, so that it does not order the two threads for ThreadSanitizer.
  std::atomic<bool> has_begun{!with_threads};
  const std::jthread background =
      with_threads ? std::jthread(stay_inside, std::ref(has_begun)) : std::jthread();
  while (!has_begun.load(std::memory_order_relaxed)) std::this_thread::yield();

  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  next = (rank + 1) % size;
  previous = (rank + size - 1) % size;
  with_threads ? stress_with_threads() : queue_long_accumulates();
  MPI_Finalize();
}
