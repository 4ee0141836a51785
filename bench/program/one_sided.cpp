// The target does nothing in run(), and so spends each batch in the collective that ends it.

#include <vector>

#include "messages.hpp"
#include "row.hpp"

namespace bench {
namespace {

constexpr int target = 1;
/// A whole page: MPICH 4.0 loses data in an allocated window of one word.
constexpr int window_words = 512;

/// Zeroed words on every rank, inside one MPI_Win_lock_all.
class Window {
 public:
  explicit Window(Memory memory) {
    // A library may refuse to make a window. Any later error is fatal.
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    const int made = make(memory) == MPI_SUCCESS ? 1 : 0;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Allreduce(&made, &made_everywhere_, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (!exists()) return;
    MPI_Win_lock_all(0, handle_);
    std::fill_n(words_, window_words, 0);
    synchronise();
  }
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window() {
    if (!exists()) return;
    MPI_Win_unlock_all(handle_);
    MPI_Win_free(&handle_);
  }

  [[nodiscard]] bool exists() const { return made_everywhere_ == 1; }
  [[nodiscard]] MPI_Win handle() const { return handle_; }

  /// This rank's words, with all that any rank has flushed. Collective.
  [[nodiscard]] std::vector<std::int64_t> read() const {
    synchronise();
    std::vector<std::int64_t> copy(words_, words_ + window_words);
    synchronise();
    return copy;
  }

 private:
  int make(Memory memory) {
    constexpr int unit = sizeof(std::int64_t);
    const MPI_Aint bytes = MPI_Aint{window_words} * unit;
    if (memory == Memory::allocated) {
      return MPI_Win_allocate(bytes, unit, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&words_),
                              &handle_);
    }
    heap_ = allocate<std::int64_t>(window_words);
    words_ = heap_.get();
    return MPI_Win_create(words_, bytes, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &handle_);
  }

  void synchronise() const {
    MPI_Win_sync(handle_);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(handle_);
  }

  std::unique_ptr<std::int64_t[], Free> heap_;
  std::int64_t* words_ = nullptr;
  MPI_Win handle_ = MPI_WIN_NULL;
  int made_everywhere_ = 0;
};

/// Puts of 8 bytes, each to its own word, and one flush. An operation is a put.
class Put final : public Row {
 public:
  Put(Memory memory, int puts) : Row(puts), window_(memory), values_(puts), puts_(puts) {}

  [[nodiscard]] bool can_run() const { return window_.exists(); }

  void verify(double /*seed*/) override {
    const auto words = window_.read();
    for (int i = 0; rank() == target && i < puts_; ++i) expect(words[i] == flushes_ * puts_ + i);
  }

  void run(std::int64_t iterations) override {
    for (std::int64_t flush = flushes_ + 1; rank() != target && flush <= flushes_ + iterations; ++flush) {
      for (int i = 0; i < puts_; ++i) {
        values_[i] = flush * puts_ + i;
        MPI_Put(&values_[i], 8, MPI_BYTE, target, i, 8, MPI_BYTE, window_.handle());
      }
      MPI_Win_flush(target, window_.handle());
    }
    flushes_ += iterations;
  }

 private:
  Window window_;
  std::vector<std::int64_t> values_;
  int puts_;
  std::int64_t flushes_ = 0;
};

class FetchAndAdd final : public Row {
 public:
  explicit FetchAndAdd(Memory memory) : Row(1), window_(memory) {}

  [[nodiscard]] bool can_run() const { return window_.exists(); }

  void verify(double /*seed*/) override { expect(window_.read()[0] == (rank() == target ? total_ : 0)); }

  void run(std::int64_t iterations) override {
    const std::int64_t one = 1;
    for (std::int64_t i = 0; rank() != target && i < iterations; ++i) {
      std::int64_t before = -1;
      MPI_Fetch_and_op(&one, &before, MPI_INT64_T, target, 0, MPI_SUM, window_.handle());
      MPI_Win_flush(target, window_.handle());
      expect(before == total_ + i);
    }
    total_ += iterations;
  }

 private:
  Window window_;
  std::int64_t total_ = 0;
};

template <class T>
MaybeRow if_it_can_run(std::unique_ptr<T> row) {
  return row->can_run() ? std::move(row) : nullptr;
}

}  // namespace

MaybeRow put(Memory memory, int puts_per_flush) {
  return if_it_can_run(std::make_unique<Put>(memory, puts_per_flush));
}

MaybeRow fetch_and_add(Memory memory) { return if_it_can_run(std::make_unique<FetchAndAdd>(memory)); }

}  // namespace bench
