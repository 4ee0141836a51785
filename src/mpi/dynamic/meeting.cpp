#include "mpi/dynamic/meeting.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "mpi/collective/collectives.hpp"
#include "mpi/communicator/context.hpp"
#include "mpi/dynamic/introductions.hpp"
#include "mpi/errors/errhandler.hpp"
#include "mpi/pt2pt/transfer.hpp"

namespace weft::mpi {
namespace {

constexpr auto endless = [] { return keep_going(); };

std::optional<Problem> first_absence_in(const Group& group) {
  const fabric::Entry entry = engine().enter();
  for (const fabric::PeerId member : group.members()) {
    if (engine().ended_among(member) == member) return problem_with(member);
  }
  return std::nullopt;
}

}  // namespace

Result<std::unique_ptr<fabric::Port>> make_port(bool for_other_hosts) {
  if (!for_other_hosts) return fabric::Port::open(std::nullopt);
  return read_settings(environ).and_then(
      [](const Settings& settings) { return fabric::Port::open(settings.ports); });
}

Result<> keep_going() {
  fabric::Entry entry = engine().enter();
  engine().progress(entry);
  return {};
}

Meeting::Meeting(Comm& comm, int root, ErrorClass failure) : comm_(comm), root_(root), failure_(failure) {
  check_intra(comm);
  if (root >= comm.size()) {
    reject(ErrorClass::root, "root", root,
           fmt::format("the communicator's ranks are 0 to {}", comm.size() - 1));
  }
}

Blob Meeting::at_root(FunctionRef<Blob()> action) {
  struct {
    std::uint64_t size = 0;
    ErrorClass outcome = ErrorClass::success;
  } head;
  Blob body;
  if (comm_.rank() == root_) {
    try {
      body = action();
    } catch (const Problem& problem) {
      head.outcome = problem.error_class;
      body = WireWriter().put_text(problem.message).take();
    }
    head.size = body.size();
  }
  broadcast(Data::of_bytes(&head, sizeof head), root_, comm_);
  body.resize(head.size);
  if (!body.empty()) broadcast(Data::of_bytes(body.data(), body.size()), root_, comm_);
  if (head.outcome != ErrorClass::success) raise(head.outcome, WireReader(body).get_text());
  return body;
}

Result<> Meeting::answer(fabric::Port& port, fabric::Patience patience) {
  do {
    Result<Fd> caller = port.accept(patience);
    if (!caller) return Failure(caller.error());
    owned_socket_ = std::move(*caller);
  } while (!greet_over(owned_socket_.get()));
  return {};
}

Result<> Meeting::call(std::string_view port_name, fabric::Patience patience) {
  return fabric::call_port(port_name, patience).and_then([&](Fd socket) {
    owned_socket_ = std::move(socket);
    return greet_over(owned_socket_.get());
  });
}

Result<> Meeting::greet_over(int socket) {
  socket_ = socket;
  const Context offer = fresh_context();
  const Blob ours = WireWriter().put(offer).put_sized(introduce(comm_.group())).take();
  return fabric::swap_over(socket, ours, endless).map([&](const Blob& theirs) {
    WireReader in(theirs);
    terms_ = WireWriter().put(std::max(offer, in.get<Context>())).put_raw(in.get_sized()).take();
  });
}

Ref<Comm> Meeting::hold(FunctionRef<void()> greet) {
  const Blob terms = at_root([&] {
    greet();
    return std::move(terms_);
  });
  const Ref<const Group> remote = admit(Bytes(terms).subspan(sizeof(Context)));
  confirm(*remote);
  auto joined = make_ref<Comm>(load<Context>(terms.data()), comm_.group(), *remote);
  joined->set_errhandler(*comm_.errhandler());
  return joined;
}

// Nobody goes on until all on both sides hold each other, and if one pair is out of touch, all fail.
void Meeting::confirm(const Group& remote) {
  const std::optional<Problem> absence = first_absence_in(remote);
  std::uint8_t is_broken = absence ? 1 : 0;
  all_reduce({}, Data::of_bytes(&is_broken, 1), Op::predefined(OpId::bor), comm_);
  const Blob verdict = at_root([&] {
    const Result<Blob> theirs = fabric::swap_over(socket_, bytes_of(is_broken), endless);
    const bool is_whole = is_broken == 0 && theirs && *theirs == Blob(1);
    return is_whole ? Blob() : Blob(1);
  });
  if (verdict.empty()) return;
  raise(failure_, absence ? absence->message : "a process has ended, or cannot reach one on the other side");
}

}  // namespace weft::mpi
