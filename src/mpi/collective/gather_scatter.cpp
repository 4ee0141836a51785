#include "mpi/collective/arguments.hpp"
#include "mpi/collective/background.hpp"

// Each block goes straight between its rank and the root, which has to move every byte in any case.
namespace weft::mpi {
namespace collective {
namespace {

Task gather_directly(Call& call, Data send, Blocks receive, int root) {
  const Team peers = call.peers();
  if (!is_root(root, call.comm())) {
    call.send(peers, root, send);
  } else {
    for (int step = 1; step <= peers.size; ++step) {
      const int from = peers.after(step);
      if (from != peers.self) call.receive(peers, from, receive[from]);
    }
    if (peers.includes_us() && !send.is_absent()) call.copy_own(send, receive[root]);
  }
  co_await call.transfers();
}

Task scatter_directly(Call& call, Blocks send, Data receive, int root) {
  const Team peers = call.peers();
  if (!is_root(root, call.comm())) {
    call.receive(peers, root, receive);
  } else {
    for (int step = 1; step <= peers.size; ++step) {
      const int to = peers.after(step);
      if (to != peers.self) call.send(peers, to, send[to]);
    }
    if (peers.includes_us() && !receive.is_absent()) call.copy_own(send[root], receive);
  }
  co_await call.transfers();
}

}  // namespace
}  // namespace collective

Handle gather(const Data& send, const Blocks& receive, int root, Comm& comm, Timing timing) {
  using namespace collective;
  check_root(root, comm);
  if (root == proc_null) return sit_out(timing, comm);
  is_root(root, comm) ? check_present(receive, "recvbuf") : check_present(send, "sendbuf");
  return perform<gather_directly>(timing, comm, send, receive, root);
}

Handle scatter(const Blocks& send, const Data& receive, int root, Comm& comm, Timing timing) {
  using namespace collective;
  check_root(root, comm);
  if (root == proc_null) return sit_out(timing, comm);
  is_root(root, comm) ? check_present(send, "sendbuf") : check_present(receive, "recvbuf");
  return perform<scatter_directly>(timing, comm, send, receive, root);
}

}  // namespace weft::mpi
