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
/// The call owns those and all scratch memory, so an algorithm may raise at any step. The engine is held.
class Call : Pinned {
 public:
  /// What resumes a call that no thread waits in.
  class Driver {
   public:
    /// The call is ready for advance().
    virtual void on_ready(fabric::Entry& entry) = 0;

   protected:
    ~Driver() = default;
  };

  /// A blocking call. Its number keeps a later one from taking a message that a wrong count has left over.
  Call(fabric::Entry& entry, Comm& comm)
      : entry_(&entry), comm_(comm), plan_(Plan::of(comm)), number_(comm.blocking_collectives()) {}
  /// A call in the background. No other that may overlap with it has its `number`, which is not zero.
  Call(Driver& driver, Comm& comm, std::uint64_t number)
      : comm_(comm), plan_(Plan::of(comm)), driver_(&driver), number_(number) {}

  [[nodiscard]] fabric::Entry& entry() noexcept { return *entry_; }
  [[nodiscard]] const Comm& comm() const noexcept { return comm_; }
  [[nodiscard]] Plan& plan() const noexcept { return plan_; }
  /// This rank's group.
  [[nodiscard]] Team all() const noexcept { return {comm_.size(), comm_.rank()}; }
  /// Whom a root's or a block's number means: an intercommunicator's other group, and otherwise all().
  [[nodiscard]] Team peers() const noexcept {
    return comm_.is_inter() ? Team{comm_.peer_group().size(), -1, {}, true} : all();
  }

  /// The host's board, for a call that moves `size` bytes, or null. All of the host's ranks must ask at the
  /// same point, and not from a coroutine, except on an intercommunicator. Only a blocking call on one group
  /// can get it, since a meeting holds its thread.
  [[nodiscard]] Board* board(std::size_t size) { return is_blocking() ? plan_.board(*this, size) : nullptr; }

  [[nodiscard]] bool is_blocking() const noexcept { return driver_ == nullptr; }

  /// Runs a blocking call's algorithm to its end. One of a single step may just post it, and return no task.
  void run(const Task& task) {
    if (!task.await_ready() || !sends_.empty() || !receives_.empty()) wait_for(task);
    conclude(task);
  }

  /// In the background: takes the algorithm as far as it goes without waiting. Returns whether it has ended.
  /// If not, the driver will hear.
  [[nodiscard]] bool advance(fabric::Entry& entry, const Task& task);
  /// Raises what an algorithm that has ended came upon. A rank that gets too long a message goes on, so that
  /// the others can finish, and raises only here.
  void conclude(const Task& task) {
    task.await_resume();
    if (failure_) throw Problem(*failure_);
    if (truncation_) raise_truncation();
  }

  /// While it awaits transfers.
  void explain(fabric::Explanation& to) const;

  void send(const Team& team, int to, const fabric::Buffer& data);
  void receive(const Team& team, int from, const fabric::Buffer& data);
  void send(const Team& team, int to, const Data& data) { send(team, to, data.buffer()); }
  void receive(const Team& team, int from, const Data& data) { receive(team, from, data.buffer()); }
  /// This rank's message to itself.
  void copy_own(const Data& from, const Data& to);
  /// Of `size` bytes that were meant for `room`. If they are too many, conclude() raises.
  void note_arrival(int from, std::size_t size, std::size_t room) noexcept {
    last_arrival_ = size;
    if (size > room && !truncation_) truncation_ = {from, size, room};
  }
  /// The size of what was last awaited or noted, as its sender had it.
  [[nodiscard]] std::size_t last_arrival() const noexcept { return last_arrival_; }

  /// Await it for all that has been posted. It raises if a peer has ended.
  [[nodiscard]] auto transfers() noexcept {
    struct Awaiter {
      [[nodiscard]] bool await_ready() const { return call.reap(); }
      void await_suspend(std::coroutine_handle<> coroutine) const noexcept { call.suspended_ = coroutine; }
      void await_resume() const {
        if (call.failure_) throw Problem(*call.failure_);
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
    Call* call;
  };
  template <class Operation>
  using Transfers = List<Transfer<Operation>, &Transfer<Operation>::call_hook>;

  template <class Operation>
  static Pool<Transfer<Operation>>& pool();
  template <class Operation>
  [[nodiscard]] Transfers<Operation>& list() noexcept;
  template <class Operation>
  void track(Transfer<Operation>& transfer);
  template <class Operation>
  static void on_transfer_done(fabric::Operation& operation);
  template <class Operation>
  void retire(Transfer<Operation>& transfer);
  template <class Operation>
  bool reap();
  /// Forgets the transfers that are done. Returns whether that was all.
  bool reap();
  void mind_the_lookout();
  void wait_for(const Task& task);
  void fail(Problem problem);
  void cancel_transfers() noexcept;
  [[noreturn]] void raise_truncation();
  [[nodiscard]] fabric::Envelope envelope_from(const Team& team, int rank) const noexcept;
  Transfer<fabric::Receive>& post_receive(const fabric::Envelope& envelope, const fabric::Buffer& data);

  struct Truncation {
    int from;
    std::size_t size;
    std::size_t room;
  };

  fabric::Entry* entry_ = nullptr;
  Comm& comm_;
  Plan& plan_;
  Driver* driver_ = nullptr;
  std::uint64_t number_;
  Transfer<fabric::Receive>* lookout_ = nullptr;
  Transfers<fabric::Send> sends_;
  Transfers<fabric::Receive> receives_;
  std::coroutine_handle<> suspended_;
  std::unique_ptr<Problem> failure_;
  std::optional<Truncation> truncation_;
  std::size_t last_arrival_ = 0;
  std::vector<std::unique_ptr<std::byte[]>> large_scratch_;
  std::size_t small_scratch_used_ = 0;
  alignas(std::max_align_t) std::array<std::byte, 512> small_scratch_;
};

}  // namespace weft::mpi::collective
