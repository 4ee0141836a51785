#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "mpi/collective/plan.hpp"
#include "mpi/collective/task.hpp"
#include "mpi/datatype/data.hpp"
#include "mpi/pt2pt/transfer.hpp"
#include "mpi/reduction/op.hpp"

namespace weft::mpi::collective {

/// One collective in progress on this rank. An algorithm posts sends and receives, and awaits transfers().
/// The call owns those and all scratch memory, so an algorithm may raise at any step.
class Call : Pinned {
 public:
  /// Holds the engine for as long as it lives.
  explicit Call(Comm& comm) : entry_(engine().enter()), comm_(comm), plan_(Plan::of(comm)) {}

  [[nodiscard]] fabric::Entry& entry() noexcept { return entry_; }
  [[nodiscard]] const Comm& comm() const noexcept { return comm_; }
  [[nodiscard]] Plan& plan() const noexcept { return plan_; }
  [[nodiscard]] Team all() const noexcept { return {comm_.size(), comm_.rank()}; }

  /// Runs an algorithm to its end. A rank that gets too long a message goes on, so that the others can
  /// finish, and raises afterwards.
  void run(const Task& task);

  void send(const Team& team, int to, const fabric::Buffer& data);
  void receive(const Team& team, int from, const fabric::Buffer& data);
  void send(const Team& team, int to, const Data& data) { send(team, to, data.buffer()); }
  void receive(const Team& team, int from, const Data& data) { receive(team, from, data.buffer()); }
  /// This rank's message to itself.
  void copy_own(const Data& from, const Data& to);

  /// Await it for all that has been posted. It raises if a peer has ended.
  [[nodiscard]] auto transfers() noexcept {
    struct Awaiter {
      [[nodiscard]] bool await_ready() const { return call.reap(); }
      void await_suspend(std::coroutine_handle<> coroutine) const noexcept { call.suspended_ = coroutine; }
      void await_resume() const {
        if (call.ended_) throw problem_with(*call.ended_);
      }
      Call& call;
    };
    return Awaiter{*this};
  }

  /// Uninitialised, and valid until the call ends.
  [[nodiscard]] Data scratch(std::size_t size);
  [[nodiscard]] Data scratch_like(const Data& model);

  /// out = left op right. `out` is one of the two or overlaps neither. If it is `left`, `right` may be
  /// spoilt.
  void combine(const Reducer& reducer, const Data& left, const Data& right, const Data& out);

 private:
  template <class Operation>
  struct Transfer : Operation {
    Hook<Transfer> call_hook;
  };
  template <class Operation>
  using Transfers = List<Transfer<Operation>, &Transfer<Operation>::call_hook>;

  template <class Operation>
  static Pool<Transfer<Operation>>& pool();
  template <class Operation>
  bool reap(Transfers<Operation>& transfers) noexcept;
  /// Forgets the transfers that are done. Returns whether that was all.
  bool reap() noexcept;
  void cancel_transfers() noexcept;
  void note_truncation(int from, std::size_t size, std::size_t room) noexcept;
  [[nodiscard]] fabric::Envelope envelope_from(int rank) const noexcept;

  struct Truncation {
    int from;
    std::size_t size;
    std::size_t room;
  };

  fabric::Entry entry_;
  Comm& comm_;
  Plan& plan_;
  Transfers<fabric::Send> sends_;
  Transfers<fabric::Receive> receives_;
  std::coroutine_handle<> suspended_;
  std::optional<fabric::PeerId> ended_;
  std::optional<Truncation> truncation_;
  std::vector<std::unique_ptr<std::byte[]>> large_scratch_;
  std::size_t small_scratch_used_ = 0;
  alignas(std::max_align_t) std::array<std::byte, 512> small_scratch_;
};

}  // namespace weft::mpi::collective
