#pragma once

#include <atomic>
#include <cstdint>

#include "mpi/fortran/section.hpp"

// Contiguous copies of array sections, for the calls whose buffers one datatype cannot follow: reductions,
// whose buffers share a datatype, and the collectives that have a block for each rank.
namespace weft::mpi::fortran {

struct CopyList;

/// Those of one call. They go back into their sections when it ends, unless a request has taken them.
class Copies {
 public:
  enum class Access : bool { read, written };
  enum class Request : bool { started, persistent };

  Copies() = default;
  Copies(const Copies&) = delete;
  ~Copies() {
    if (list_ != nullptr) finish();
  }

  [[nodiscard]] void* add(const Section& section, Access access);
  void leave_to(int request, Request state) {
    if (list_ != nullptr) store(request, state);
  }

 private:
  void finish() noexcept;
  void store(int request, Request state);

  CopyList* list_ = nullptr;
};

/// Surrounds a call that is given requests, and keeps their copies in step with their sections.
class CopyWatch {
 public:
  enum class Call : bool { may_complete, starts };

  CopyWatch(const int* requests, int count, Call call) : requests_(requests) {
    if (stored.load(std::memory_order_relaxed) != 0) [[unlikely]]
      begin(count, call);
  }
  CopyWatch(const CopyWatch&) = delete;
  ~CopyWatch() {
    if (taken_ != nullptr) [[unlikely]]
      end();
  }

  /// How many requests have copies. Whoever hands a request to another thread orders the reads of this.
  [[gnu::visibility("hidden")]] static constinit std::atomic<int> stored;

 private:
  struct Taken;

  void begin(int count, Call call);
  void end();

  const int* requests_;
  Taken* taken_ = nullptr;
};

}  // namespace weft::mpi::fortran
