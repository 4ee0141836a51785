#pragma once

#include "ofi/queues/completion_queue.hpp"
#include "ofi/queues/counter.hpp"

namespace weft::ofi {

class PollSet final : public Object<fid_poll> {
 public:
  static int open(Domain& domain, fi_poll_attr* attributes, fid_poll** opened);

  /// Gives the contexts of the queues that have entries, and of the counters that have changed since it last
  /// did.
  int poll(void** contexts, int count);
  int add(fid_t handle, std::uint64_t flags);
  int remove(fid_t handle, std::uint64_t flags);

 private:
  struct Member {
    fid_t handle;
    Use<CompletionQueue> queue;
    Use<Counter> counter;
    std::uint64_t changes_seen = 0;
  };

  explicit PollSet(Domain& domain);

  Use<Domain> domain_;
  std::vector<Member> members_;
  std::size_t next_ = 0;  // So that a short array starves nobody.
};

}  // namespace weft::ofi
