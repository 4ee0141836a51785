#pragma once

#include <cstdlib>
#include <vector>

#include "base/shared_memory.hpp"
#include "mpi/communicator/comm.hpp"
#include "mpi/one_sided/target.hpp"

namespace weft::mpi::one_sided {

/// What precedes the windows in a host's mapping, once for each rank there.
struct Control {
  SharedLock guard;
  LockWords lock_words;
};

/// The memory that the library allocates for a window: one mapping that all ranks of a host share, or else
/// this rank's own.
class Memory {
 public:
  struct Wish {
    Aint size;
    std::size_t alignment;
    bool must_share;
    /// Each rank's part starts where the one before ends, if all ranks wish so.
    bool is_contiguous;
  };

  Memory() = default;
  /// It is collective, and all ranks raise if any lacks the memory.
  Memory(Comm& comm, const Wish& wish);

  [[nodiscard]] std::byte* base() const noexcept { return base_; }
  [[nodiscard]] bool is_contiguous() const noexcept { return is_contiguous_; }
  /// Null unless the rank shares the mapping with us.
  [[nodiscard]] Control* control_of(int rank) const noexcept;
  /// Turn addresses in the mapping into numbers that mean the same to all who share it, and back.
  [[nodiscard]] std::uint64_t offset() const noexcept;
  [[nodiscard]] std::byte* at(std::uint64_t offset) const noexcept { return mapping_.data() + offset; }

 private:
  struct Free {
    void operator()(std::byte* memory) const noexcept { std::free(memory); }
  };

  bool share(Comm& comm, std::span<const Wish> wishes);

  std::byte* base_ = nullptr;
  bool is_contiguous_ = false;
  std::unique_ptr<std::byte, Free> private_;
  Mapping mapping_;
  std::vector<int> sharers_;
};

}  // namespace weft::mpi::one_sided
