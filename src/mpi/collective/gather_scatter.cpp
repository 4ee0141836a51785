#include "mpi/collective/arguments.hpp"
#include "mpi/collective/call.hpp"
#include "mpi/collective/collectives.hpp"

// Each block goes straight between its rank and the root, which has to move every byte in any case.
namespace weft::mpi {
namespace collective {
namespace {

Task gather_directly(Call& call, Data send, Blocks receive, int root) {
  const Team all = call.all();
  if (all.self != root) {
    call.send(all, root, send);
  } else {
    for (int step = 1; step < all.size; ++step) call.receive(all, all.after(step), receive[all.after(step)]);
    if (!send.is_absent()) call.copy_own(send, receive[root]);
  }
  co_await call.transfers();
}

Task scatter_directly(Call& call, Blocks send, Data receive, int root) {
  const Team all = call.all();
  if (all.self != root) {
    call.receive(all, root, receive);
  } else {
    for (int step = 1; step < all.size; ++step) call.send(all, all.after(step), send[all.after(step)]);
    if (!receive.is_absent()) call.copy_own(send[root], receive);
  }
  co_await call.transfers();
}

}  // namespace
}  // namespace collective

void gather(const Data& send, const Blocks& receive, int root, Comm& comm) {
  using namespace collective;
  check_root(root, comm);
  comm.rank() == root ? check_present(receive, "recvbuf") : check_present(send, "sendbuf");
  Call call(comm);
  call.run(gather_directly(call, send, receive, root));
}

void scatter(const Blocks& send, const Data& receive, int root, Comm& comm) {
  using namespace collective;
  check_root(root, comm);
  comm.rank() == root ? check_present(send, "sendbuf") : check_present(receive, "recvbuf");
  Call call(comm);
  call.run(scatter_directly(call, send, receive, root));
}

}  // namespace weft::mpi
