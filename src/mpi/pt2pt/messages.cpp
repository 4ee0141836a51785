#include "mpi/pt2pt/messages.hpp"

#include "mpi/pt2pt/buffered_send.hpp"
#include "mpi/pt2pt/request.hpp"

namespace weft::mpi {
namespace {

using fabric::Delivery;
using fabric::Entry;

fabric::SendMode fabric_mode(SendMode mode) noexcept {
  return mode == SendMode::synchronous ? fabric::SendMode::synchronous : fabric::SendMode::standard;
}

[[gnu::always_inline]] inline void check(const auto& operation) {
  if (operation.outcome != Errc::ok) [[unlikely]]
    throw problem_with(operation);
}

// A rank at the edge of a grid may have only MPI_PROC_NULL to talk to, and must leave its loop too.
[[gnu::noinline]] void meet_nobody(std::uint64_t context) {
  const Entry entry = engine().enter();
  if (engine().is_revoked(context)) throw problem_with(fabric::revoker);
}

[[gnu::noinline]] void send_slowly(Entry& entry, const Data& data, const Destination& to, Comm& comm,
                                   SendMode mode) {
  fabric::Send send;
  to.address(send);
  send.data = data.buffer();
  send.mode = fabric_mode(mode);
  if (mode == SendMode::buffered) {
    send_buffered(entry, send, comm);
    return;
  }
  const Ref<const Datatype> kept(*data.type);  // Another thread may free it while we wait.
  engine().post(send, Delivery::now);
  engine().wait(entry, send);
  check(send);
}

Request& addressed_send(const Data& data, const Destination& to, Comm& comm, SendMode mode) {
  Request& request = request_table.make_send(data, comm);
  to.address(request.send);
  request.send.mode = fabric_mode(mode);
  return request;
}

[[gnu::noinline]] Handle start_send_slowly(Entry& entry, const Data& data, const Destination& to, Comm& comm,
                                           SendMode mode) {
  if (mode == SendMode::buffered) {
    send_slowly(entry, data, to, comm, mode);
    return RequestTable::sent;
  }
  Request& request = addressed_send(data, to, comm, mode);
  engine().post(request.send);
  return request.handle;
}

Handle make_persistent(Request& request) noexcept {
  request.is_persistent = true;
  request.is_active = false;
  return request.handle;
}

struct BothDone {
  bool operator()() const noexcept { return receive.is_done() && send.is_done(); }
  void explain(fabric::Explanation& to) const {
    to.needs(receive);
    to.needs(send);
  }

  const fabric::Receive& receive;
  const fabric::Send& send;
};

void exchange(const fabric::Buffer& outgoing, const Destination& to, const Data& incoming, const Origin& from,
              StatusOut status) {
  if (to.peer == fabric::no_peer && from.peer == fabric::no_peer) meet_nobody(to.envelope.context);
  const Ref<const Datatype> kept(*incoming.type);
  fabric::Send send;
  fabric::Receive receive;
  Entry entry = engine().enter();
  // The send goes first, since the peer is waiting for it. Nothing is read from the links in between.
  if (to.peer != fabric::no_peer && !engine().try_send(to.peer, to.envelope, outgoing, Delivery::now)) {
    to.address(send);
    send.data = outgoing;
    engine().post(send, Delivery::now);
  }
  if (from.peer != fabric::no_peer) {
    from.address(receive);
    receive.data = incoming.buffer();
    engine().post(receive);
  }
  engine().wait(entry, BothDone{receive, send});
  status.set(from.peer == fabric::no_peer ? status_from_nobody : status_of(receive));
  check(receive);
  check(send);
}

}  // namespace

void send(const Data& data, int dest, int tag, Comm& comm, SendMode mode) {
  const Destination to(dest, tag, comm);
  if (to.peer == fabric::no_peer) {
    meet_nobody(to.envelope.context);
    return;
  }
  Entry entry = engine().enter();
  if (mode != SendMode::standard || !engine().try_send(to.peer, to.envelope, data.buffer(), Delivery::now)) {
    send_slowly(entry, data, to, comm, mode);
  }
}

Handle start_send(const Data& data, int dest, int tag, Comm& comm, SendMode mode) {
  const Destination to(dest, tag, comm);
  if (to.peer == fabric::no_peer) return RequestTable::sent;
  Entry entry = engine().enter();
  if (mode == SendMode::standard &&
      engine().try_send(to.peer, to.envelope, data.buffer(), Delivery::may_gather)) {
    return RequestTable::sent;
  }
  return start_send_slowly(entry, data, to, comm, mode);
}

Handle prepare_send(const Data& data, int dest, int tag, Comm& comm, SendMode mode) {
  const Destination to(dest, tag, comm);
  const Entry entry = engine().enter();
  Request& request = addressed_send(data, to, comm, mode);
  if (mode == SendMode::buffered) request.role = Request::Role::buffered_send;
  return make_persistent(request);
}

void receive(const Data& data, int source, int tag, Comm& comm, StatusOut status) {
  const Origin from(source, tag, comm);
  if (from.peer == fabric::no_peer) {
    meet_nobody(from.pattern.context);
    status.set(status_from_nobody);
    return;
  }
  const Ref<const Datatype> kept(*data.type);
  fabric::Receive receive;
  from.address(receive);
  receive.data = data.buffer();
  Entry entry = engine().enter();
  engine().post(receive);
  engine().wait(entry, receive);
  if (status.is_wanted()) status.set(status_of(receive));
  check(receive);
}

Handle start_receive(const Data& data, int source, int tag, Comm& comm) {
  const Origin from(source, tag, comm);
  const Entry entry = engine().enter();
  return post_receive(data, from, comm);
}

Handle prepare_receive(const Data& data, int source, int tag, Comm& comm) {
  const Origin from(source, tag, comm);
  const Entry entry = engine().enter();
  Request& request = request_table.make_receive(data, comm);
  from.address(request.receive);
  return make_persistent(request);
}

void send_receive(const Data& outgoing, int dest, int send_tag, const Data& incoming, int source,
                  int receive_tag, Comm& comm, StatusOut status) {
  const Destination to(dest, send_tag, comm, "sendtag");
  const Origin from(source, receive_tag, comm, "recvtag");
  const Ref<const Datatype> kept(*outgoing.type);
  exchange(outgoing.buffer(), to, incoming, from, status);
}

void send_receive_replace(const Data& data, int dest, int send_tag, int source, int receive_tag, Comm& comm,
                          StatusOut status) {
  const Destination to(dest, send_tag, comm, "sendtag");
  const Origin from(source, receive_tag, comm, "recvtag");
  const auto original = std::make_unique_for_overwrite<std::byte[]>(data.size());
  if (to.peer != fabric::no_peer) data.buffer().read(0, {original.get(), data.size()});
  exchange(fabric::Buffer::of(original.get(), data.size()), to, data, from, status);
}

}  // namespace weft::mpi
