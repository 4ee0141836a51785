#pragma once

#include <new>

#include "mpi/datatype/data.hpp"
#include "mpi/pt2pt/activity.hpp"
#include "mpi/pt2pt/transfer.hpp"

// Requests belong to whoever holds the engine.
namespace weft::mpi {

struct Request : Pinned {
  enum class Role : std::uint8_t {
    unused,
    send,
    receive,
    buffered_send,  ///< Persistent only. `send` describes the message, and a copy of it travels.
    sent,           ///< The one request of every send that was over when its call returned.
    from_nobody,    ///< The one request of every receive from MPI_PROC_NULL.
    activity,       ///< Of `send`, only the state of the operation is used.
  };

  Request() noexcept : send() {}

  [[nodiscard]] fabric::Operation& operation() noexcept {
    return role == Role::receive ? static_cast<fabric::Operation&>(receive) : send;
  }
  [[nodiscard]] bool is_done() noexcept { return operation().is_done(); }
  /// A receive from any source that a death holds up. It counts as done and failed, but stays active.
  [[nodiscard]] bool is_stalled() const noexcept { return role == Role::receive && receive.is_stalled(); }
  /// Once done. If not, it has failed or was cancelled, or its activity is unsettled.
  [[nodiscard]] bool is_plain_success() noexcept { return operation().outcome == Errc::ok; }
  /// Once done, and before status() or problem(). Returns whether it has failed. See Activity::settle().
  [[nodiscard]] bool settle(fabric::Entry& entry, bool is_last);
  [[nodiscard]] Status status() const noexcept;
  [[nodiscard]] Problem problem() const;

  union {  // First, so that an operation's address is its request's.
    fabric::Send send;
    fabric::Receive receive;
  };
  Role role = Role::unused;
  bool is_persistent = false;
  bool is_active = false;
  Handle handle = Handle::none;
  Ref<Comm> comm;
  Ref<const Datatype> type;  ///< Only if the operation uses its layout.
  Request* next_unused = nullptr;
  std::unique_ptr<Activity> activity;
};

/// Every request has its handle for good, so making one is taking it off a list.
class RequestTable : Pinned {
 public:
  static constexpr Handle sent = make_handle(Kind::request, 0);
  static constexpr Handle from_nobody = make_handle(Kind::request, 1);

  /// Before any other call. To call it again does nothing.
  void open();

  /// The request is active, and its operation is done until it is posted.
  [[nodiscard]] Request& make_send(const Data& data, Comm& comm) {
    Request& request = make(Request::Role::send, comm);
    (new (&request.send) fabric::Send)->data = data.buffer();
    return keeping(request, *data.type);
  }
  [[nodiscard]] Request& make_receive(const Data& data, Comm& comm) {
    return keeping(make_receive(data.buffer(), comm), *data.type);
  }
  /// For a buffer with no layout.
  [[nodiscard]] Request& make_receive(const fabric::Buffer& data, Comm& comm) {
    Request& request = make(Request::Role::receive, comm);
    (new (&request.receive) fabric::Receive)->data = {data.base, data.size, data.layout};
    request.receive.is_patient = process.survives;
    return request;
  }
  /// Whether making one needs no memory.
  [[nodiscard]] bool has_spare() const noexcept { return unused_ != nullptr; }

  /// The request is active and pending, until the activity finishes.
  [[nodiscard]] Request& make_activity(std::unique_ptr<Activity> activity);
  /// The request is inactive, until MPI_Start calls Activity::start().
  [[nodiscard]] Request& make_persistent_activity(std::unique_ptr<Activity> activity);

  /// Null unless `bits` is the handle of a request that the program holds.
  [[nodiscard]] Request* find(std::uint64_t bits) const noexcept {
    Request* request = slot_of(bits);
    return request != nullptr && (request->is_active || request->is_persistent) ? request : nullptr;
  }
  /// Null unless it is a request with an activity, which may be one that the program has let go of.
  [[nodiscard]] Activity* find_activity(std::uint64_t bits) const noexcept {
    const Request* request = slot_of(bits);
    return request != nullptr ? request->activity.get() : nullptr;
  }

  /// Its operation is done.
  void recycle(Request& request) noexcept {
    if (request.role >= Request::Role::sent) {
      if (request.role != Request::Role::activity) return;
      request.activity.reset();
    }
    request.is_active = request.is_persistent = false;
    request.comm = {};
    request.type = {};
    request.next_unused = std::exchange(unused_, &request);
  }

  /// The program lets go. The operation goes on if it is not done.
  void abandon(Request& request) noexcept;
  /// Whether a send that the program has let go of is still under way.
  [[nodiscard]] bool has_abandoned_sends() const noexcept { return abandoned_sends_ != 0; }
  /// The same for the sends and receives on one communicator. It looks at every request.
  [[nodiscard]] bool has_abandoned_on(const Comm& comm) const noexcept;
  void count_abandoned_sends(int more) noexcept { abandoned_sends_ += more; }

 private:
  static constexpr std::uint32_t slab_size = 128;

  [[nodiscard]] Request* slot_of(std::uint64_t bits) const noexcept {
    const std::uint32_t index = index_in(bits);
    if (!is_handle_of(Kind::request, bits) || index >= size_) [[unlikely]]
      return nullptr;
    return &slabs_[index / slab_size][index % slab_size];
  }

  Request& make(Request::Role role, Comm& comm) {
    if (unused_ == nullptr) [[unlikely]]
      grow();
    Request& request = *std::exchange(unused_, unused_->next_unused);
    request.role = role;
    request.is_active = true;
    new (&request.comm) Ref<Comm>(comm);  // It is empty, which assigning would ask.
    return request;
  }
  static Request& keeping(Request& request, const Datatype& type) noexcept {
    if (!type.is_dense()) request.type = type;
    return request;
  }
  void grow();

  // Never freed: the helper thread may be completing a request while the process exits.
  Request** slabs_ = nullptr;
  std::uint32_t size_ = 0;
  int abandoned_sends_ = 0;
  Request* unused_ = nullptr;
};

[[gnu::visibility("hidden")]] extern constinit RequestTable request_table;

/// With the engine held.
[[nodiscard, gnu::always_inline]] inline Handle post_receive(const Data& data, const Origin& from,
                                                             Comm& comm) {
  if (from.peer == fabric::no_peer) return RequestTable::from_nobody;
  Request& request = request_table.make_receive(data, comm);
  from.address(request.receive);
  engine().post(request.receive);
  return request.handle;
}

inline Status Request::status() const noexcept {
  if (role == Role::receive)
    return receive.depends_on == fabric::no_peer ? status_from_nobody : status_of(receive);
  if (role > Role::sent) return role == Role::activity ? activity->status() : status_from_nobody;
  return {.cancelled = send.outcome == Errc::cancelled};
}

}  // namespace weft::mpi
