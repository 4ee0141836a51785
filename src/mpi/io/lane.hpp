#pragma once

#include <functional>
#include <memory>

namespace weft::mpi::io {

/// Runs jobs in order, behind the program's back. Its thread exists only while there is work.
class Lane {
 public:
  Lane();

  /// The job throws nothing. If no thread can be started, it runs here and now.
  void run(std::function<void()> job);
  /// Waits until no job is left.
  void drain();

 private:
  struct Queue;

  std::shared_ptr<Queue> queue_;
};

}  // namespace weft::mpi::io
