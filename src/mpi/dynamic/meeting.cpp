#include "mpi/dynamic/meeting.hpp"

#include <unistd.h>

#include "fabric/proxy/errands.hpp"
#include "mpi/collective/arguments.hpp"
#include "mpi/collective/collectives.hpp"
#include "mpi/collective/unanimity.hpp"
#include "mpi/communicator/context.hpp"
#include "mpi/dynamic/introductions.hpp"
#include "mpi/errors/errhandler.hpp"
#include "mpi/pt2pt/transfer.hpp"

namespace weft::mpi {
namespace {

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
  return read_settings(environ).and_then([](const Settings& settings) {
    const std::string proxy = fabric::proxy_for(settings);
    return proxy.empty() ? fabric::Port::open(settings.ports) : fabric::proxy::open_port(proxy);
  });
}

Result<> keep_going() {
  fabric::Entry entry = engine().enter();
  engine().progress(entry);
  return {};
}

Meeting::Meeting(Comm& comm, int root, ErrorClass failure) : comm_(comm), root_(root), failure_(failure) {
  check_intra(comm);
  together(comm, [&] { collective::check_root(root, comm); }, {"root", root});
}

Blob Meeting::at_root(FunctionRef<Blob()> action) { return result_from(root_, comm_, action); }

Result<> Meeting::answer(fabric::Port& port, fabric::Patience patience, std::optional<Duration> turn) {
  for (;;) {
    Result<Fd> caller = port.accept(patience);
    if (!caller) return Failure(caller.error());
    const Instant start = real_clock().now();
    const auto within_turn = [&] {
      return turn && real_clock().now() - start > *turn ? fail(Errc::cancelled, "it is silent") : patience();
    };
    if (greet_over(caller->get(), within_turn)) {
      owned_socket_ = std::move(*caller);
      return {};
    }
  }
}

Result<> Meeting::call(std::string_view port_name, fabric::Patience patience) {
  Result<Fd> called = fabric::call_port(port_name, patience);
  const std::string proxy = fabric::proxy_of(engine().links());
  if (!called && called.error().code == Errc::unreachable && !proxy.empty())
    called = fabric::proxy::call_port(proxy, port_name, patience);
  return std::move(called).and_then([&](Fd socket) {
    owned_socket_ = std::move(socket);
    return greet_over(owned_socket_.get(), patience);
  });
}

Result<> Meeting::greet_over(int socket, fabric::Patience patience) {
  socket_ = socket;
  const Context offer = fresh_context();
  const Blob ours = WireWriter().put(offer).put_sized(introduce(comm_.group())).take();
  return fabric::swap_over(socket, ours, patience).map([&](const Blob& theirs) {
    WireReader in(theirs);
    terms_ = WireWriter().put(std::max(offer, in.get<Context>())).put_raw(in.get_sized()).take();
  });
}

Ref<Comm> Meeting::hold(FunctionRef<void()> greet) {
  const Blob terms = at_root([&] {
    greet();
    return std::move(terms_);
  });
  Ref<const Group> remote;
  const auto failure = failure_of([&] { remote = admit(Bytes(terms).subspan(sizeof(Context))); });
  confirm(failure ? failure : first_absence_in(*remote));
  auto joined = make_ref<Comm>(load<Context>(terms.data()), comm_.group(), *remote);
  joined->set_errhandler(*comm_.errhandler());
  return joined;
}

// Nobody goes on until all on both sides hold each other, and if one pair is out of touch, all fail. It has
// no time limit, by which one side could give up just as the other succeeds.
void Meeting::confirm(const std::optional<Problem>& obstacle) {
  std::uint8_t is_broken = obstacle ? 1 : 0;
  all_reduce({}, Data::of_bytes(&is_broken, 1), Op::predefined(OpId::bor), comm_);
  const Blob verdict = at_root([&] {
    const Result<Blob> theirs = fabric::swap_over(socket_, bytes_of(is_broken), [] { return keep_going(); });
    const bool is_whole = is_broken == 0 && theirs && *theirs == Blob(1);
    return is_whole ? Blob() : Blob(1);
  });
  if (verdict.empty()) return;
  raise(failure_,
        obstacle ? obstacle->message : "a process has ended, or cannot reach one on the other side");
}

}  // namespace weft::mpi
