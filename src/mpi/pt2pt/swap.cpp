// MPI_Isendrecv and MPI_Isendrecv_replace.

#include "mpi/pt2pt/messages.hpp"
#include "mpi/pt2pt/request.hpp"

namespace weft::mpi {
namespace {

class Swap final : public Activity, fabric::Send, fabric::Receive {
 public:
  Swap(const Data& outgoing, const Data& incoming, Comm& comm)
      : comm_(comm), types_{*outgoing.type, *incoming.type} {
    Send::data = outgoing.buffer();
    Receive::data = incoming.buffer();
    Send::on_done = [](Operation& send) { static_cast<Swap&>(static_cast<Send&>(send)).end_send(); };
    Receive::on_done = [](Operation& receive) {
      static_cast<Swap&>(static_cast<Receive&>(receive)).count_down();
    };
  }

  void send_a_copy() {
    const std::size_t size = Send::data.size;
    copy_ = std::make_unique_for_overwrite<std::byte[]>(size);
    Send::data.read(0, {copy_.get(), size});
    Send::data = fabric::Buffer::of(copy_.get(), size);
  }

  void post(const Destination& to, const Origin& from) {
    to.address(*this);
    from.address(*this);
    engine().post(static_cast<Send&>(*this));
    if (from.peer == fabric::no_peer) return;
    ++pending_;
    engine().post(static_cast<Receive&>(*this));
  }

  [[nodiscard]] Status status() const noexcept override {
    return depends_on == fabric::no_peer ? status_from_nobody : status_of(static_cast<const Receive&>(*this));
  }

  [[nodiscard]] Problem problem() const override {
    Problem problem = is_failure(Receive::outcome) ? problem_with(static_cast<const Receive&>(*this))
                                                   : problem_with(static_cast<const Send&>(*this));
    problem.subject = comm_;
    return problem;
  }

  void explain(fabric::Explanation& to) const override {
    to.needs(static_cast<const Receive&>(*this));
    to.needs(static_cast<const Send&>(*this));
  }

  // As for a request whose send was over at once, only the receive can be cancelled.
  void cancel(fabric::Entry& /*entry*/) override { engine().cancel(static_cast<Receive&>(*this)); }

  // A process that leaves its job waits for the sends that the program has let go of.
  void let_go(fabric::Entry& /*entry*/) override {
    is_send_abandoned_ = !Send::is_done();
    if (is_send_abandoned_) request_table.count_abandoned_sends(1);
  }

 private:
  using Operation = fabric::Operation;

  void end_send() {
    {
      const fabric::Entry entry = engine().enter();
      if (is_send_abandoned_) request_table.count_abandoned_sends(-1);
    }
    count_down();
  }

  void count_down() {
    const fabric::Entry entry = engine().enter();
    if (--pending_ != 0) return;
    finish(is_failure(Send::outcome) || is_failure(Receive::outcome) ? Ending::failure : Ending::success);
  }

  Ref<Comm> comm_;
  std::array<Ref<const Datatype>, 2> types_;
  std::unique_ptr<std::byte[]> copy_;
  int pending_ = 1;
  bool is_send_abandoned_ = false;
};

Handle start_swap(const Data& outgoing, const Destination& to, const Data& incoming, const Origin& from,
                  Comm& comm) {
  const fabric::Entry entry = engine().enter();
  // Mostly the send is over at once, and what remains is a plain receive.
  if (to.peer == fabric::no_peer ||
      engine().try_send(to.peer, to.envelope, outgoing.buffer(), fabric::Delivery::may_gather)) {
    return post_receive(incoming, from, comm);
  }
  auto owned = std::make_unique<Swap>(outgoing, incoming, comm);
  Swap& swap = *owned;
  if (&outgoing == &incoming && from.peer != fabric::no_peer) swap.send_a_copy();
  Request& request = request_table.make_activity(std::move(owned));
  request.comm = comm;  // MPI_Comm_disconnect finds it by that, once the program has let go.
  swap.post(to, from);
  return request.handle;
}

}  // namespace

Handle start_send_receive(const Data& outgoing, int dest, int send_tag, const Data& incoming, int source,
                          int receive_tag, Comm& comm) {
  const Destination to(dest, send_tag, comm, "sendtag");
  return start_swap(outgoing, to, incoming, Origin(source, receive_tag, comm, "recvtag"), comm);
}

}  // namespace weft::mpi
