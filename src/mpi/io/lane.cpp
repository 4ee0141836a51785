#include "mpi/io/lane.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>

#include "base/thread.hpp"
#include "mpi/pt2pt/transfer.hpp"

namespace weft::mpi::io {

struct Lane::Queue {
  static constexpr std::chrono::milliseconds patience{200};

  void serve() {
    std::unique_lock lock(mutex);
    while (has_work.wait_for(lock, patience, [&] { return !jobs.empty(); })) {
      std::function<void()>& job = jobs.front();
      lock.unlock();
      job();
      job = nullptr;
      count_off();
      lock.lock();
      jobs.pop_front();
    }
    has_thread = false;
  }

  void count_off() {
    const fabric::Entry entry = engine().enter();
    --unfinished;
    engine().announce();
  }

  std::atomic<int> unfinished{0};
  std::mutex mutex;
  std::condition_variable has_work;
  std::list<std::function<void()>> jobs;  // The first stays while it runs.
  bool has_thread = false;
};

Lane::Lane() : queue_(std::make_shared<Queue>()) {}

void Lane::run(std::function<void()> job) {
  std::unique_lock lock(queue_->mutex);
  if (!queue_->has_thread) {
    // The thread shares the queue, since it may outlive the lane.
    using Share = std::shared_ptr<Queue>;
    const auto body = [](void* given) -> void* {
      mark_as_library_thread();
      const std::unique_ptr<Share> queue(static_cast<Share*>(given));
      (*queue)->serve();
      return nullptr;
    };
    auto* share = new Share(queue_);
    const Result<pthread_t> thread = start_quiet_thread("weft-file", body, share);
    if (!thread) {
      delete share;
      lock.unlock();
      job();
      return;
    }
    ::pthread_detach(*thread);
    queue_->has_thread = true;
  }
  queue_->jobs.push_back(std::move(job));
  ++queue_->unfinished;
  queue_->has_work.notify_one();
}

// In the engine, since the ranks that a job waits for may first need what only the program's threads can do.
void Lane::drain() {
  fabric::Entry entry = engine().enter();
  engine().wait(entry, [&] { return queue_->unfinished == 0; });
}

}  // namespace weft::mpi::io
