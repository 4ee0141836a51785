#pragma once

#include "dat/memory.hpp"
#include "dat/station.hpp"

namespace weft::dat {

class Connection;
class Endpoint;
class RequestQueue;

inline constexpr DAT_RETURN no_room = error(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_TEP);

/// Anything but a receive that is posted on an endpoint. It is an access, a message, both or neither.
struct Request {
  enum class Kind : std::uint8_t { send, write, write_with_immediate, read, fetch_add, compare_swap, bind };

  void on_accessed();
  void on_sent();

  RequestQueue* queue;
  Hook<Request> hook;
  Kind kind;
  bool is_accessing = false;
  bool is_sending = false;
  DAT_COMPLETION_FLAGS flags;
  DAT_DTO_COMPLETION_STATUS status = DAT_DTO_SUCCESS;
  DAT_DTO_COOKIE cookie;
  DAT_SEG_LENGTH size = 0;
  DAT_UINT32 immediate;
  DAT_RMR_TRIPLET remote;
  DAT_RMR_HANDLE bound;
  std::array<std::uint64_t, 2> operands;
  Segments local;
  Reporting<fabric::Send, Request> send;
  Reporting<fabric::Access, Request> access;
};

/// Gives an endpoint's requests the order of a reliable connection. Accesses start in order, a message goes
/// once all accesses before it have landed, and completions come in order.
class RequestQueue : Pinned {
 public:
  struct Recycle {
    void operator()(Request* request) const noexcept;
  };
  using Draft = std::unique_ptr<Request, Recycle>;

  explicit RequestQueue(Endpoint& endpoint) noexcept : endpoint_(endpoint) {}

  /// Makes progress if the queue is full. False if it still is.
  [[nodiscard]] bool make_room(Entry& entry);
  /// Refuses unless the endpoint takes requests.
  [[nodiscard]] Draft draft(Request::Kind kind, DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags);
  void post(Draft draft);

  /// Does all that has become possible.
  void advance();
  /// Until reopen(), whatever can still be taken back completes as flushed.
  void flush();
  void reopen() noexcept { is_flushing_ = has_failed_ = false; }

  [[nodiscard]] bool is_idle() const noexcept { return pending_.empty(); }

 private:
  using Queue = List<Request, &Request::hook>;

  bool start_access(Request& request, Connection& connection);
  bool start_message(Request& request, const Connection& connection);
  void retire(Request& request);

  Endpoint& endpoint_;
  Queue pending_;
  DAT_COUNT count_ = 0;
  Request* unsent_ = nullptr;     // The first whose message has not gone. It never passes the next.
  Request* unstarted_ = nullptr;  // The first whose access has not begun.
  bool is_flushing_ = false;
  bool has_failed_ = false;  // After one failure, no request counts as done.
};

}  // namespace weft::dat
