#pragma once

#include <cstring>
#include <span>

#include "mpi/harness/harness.hpp"

namespace weft::test {

enum class Flavor : std::uint8_t { created, allocated, dynamic, shared };

/// A zeroed window with `bytes` on every rank of `comm`, and a displacement unit of one.
class Window {
 public:
  Window(Flavor flavor, std::size_t bytes, MPI_Comm comm);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window() { MPI_Win_free(&handle_); }

  operator MPI_Win() const noexcept { return handle_; }
  /// The displacement of a rank's byte, or of its 64-bit word.
  [[nodiscard]] MPI_Aint at(int rank, MPI_Aint byte = 0) const { return starts_[rank] + byte; }
  [[nodiscard]] MPI_Aint word(int rank, MPI_Aint index) const { return at(rank, index * 8); }

  [[nodiscard]] std::span<std::uint8_t> bytes() const { return {base_, size_}; }
  [[nodiscard]] Payload copy() const { return {base_, base_ + size_}; }
  [[nodiscard]] std::int64_t* words() const { return reinterpret_cast<std::int64_t*>(base_); }

  // Each of these is one access to a word. Those that give a value flush too.
  void put(const std::int64_t& value, int rank, int index) const;
  void add(const std::int64_t& value, int rank, int index) const;
  [[nodiscard]] std::int64_t get(int rank, int index) const;
  std::int64_t fetch(MPI_Op op, std::int64_t operand, int rank, int index) const;

 private:
  MPI_Win handle_ = MPI_WIN_NULL;
  std::uint8_t* base_ = nullptr;
  std::size_t size_;
  Payload own_memory_;
  std::vector<MPI_Aint> starts_;
};

/// A fixture with the ranks that can have a window of the flavour, seen as a ring: those of the host for a
/// shared one, and otherwise all.
class EveryFlavor : public testing::TestWithParam<Flavor> {
 protected:
  [[nodiscard]] Window make(std::size_t bytes) const { return {GetParam(), bytes, comm}; }
  [[nodiscard]] OwnedGroup group_with(std::vector<int> ranks) const;

  const OwnedComm comm = comm_for(GetParam());
  const int rank = rank_in(comm);
  const int size = size_of(comm);
  const int last = size - 1;
  const int next = (rank + 1) % size;
  const int previous = (rank + last) % size;

 private:
  static OwnedComm comm_for(Flavor flavor);
};

[[nodiscard]] OwnedComm ranks_of_host();
[[nodiscard]] std::string flavor_name(const testing::TestParamInfo<Flavor>& info);

#define WEFT_FOR_EVERY_FLAVOR(SUITE)                                                                    \
  class SUITE : public EveryFlavor {}; /* NOLINT(bugprone-macro-parentheses): it names a class. */      \
  INSTANTIATE_TEST_SUITE_P(                                                                             \
      Any, SUITE, testing::Values(Flavor::created, Flavor::allocated, Flavor::dynamic, Flavor::shared), \
      flavor_name)

}  // namespace weft::test
