#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>

#include "mpi/dynamic/actor.hpp"

namespace weft::test {
namespace {

using PortName = std::array<char, MPI_MAX_PORT_NAME>;

// SERVICE CALLS: says the port's name, and works with so many callers.
void serve(const Words& arguments) {
  PortName port{};
  if (rank_in(MPI_COMM_WORLD) == 0) {
    MPI_Open_port(MPI_INFO_NULL, port.data());
    MPI_Publish_name(arguments[0].c_str(), MPI_INFO_NULL, port.data());
    say(port.data());
  }
  for (int call = 0; call < std::stoi(arguments[1]); ++call) {
    MPI_Comm client = MPI_COMM_NULL;
    MPI_Comm_accept(port.data(), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &client);
    work_together(client, false);
    MPI_Comm_disconnect(&client);
  }
}

// PORT CALLS [KEY VALUE]...
void call(const Words& arguments) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (int call = 0; call < std::stoi(arguments[1]); ++call) {
    MPI_Comm server = MPI_COMM_NULL;
    const int code = MPI_Comm_connect(arguments[0].c_str(), info_of({arguments.begin() + 2, arguments.end()}),
                                      size_of(MPI_COMM_WORLD) - 1, MPI_COMM_WORLD, &server);
    if (code != MPI_SUCCESS) return say(outcome(code));
    work_together(server, true);
    MPI_Comm_disconnect(&server);
  }
}

// TIMEOUT: says the port's name, and how one MPI_Comm_accept ends.
void accept_within(const Words& arguments) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  PortName port{};
  MPI_Open_port(MPI_INFO_NULL, port.data());
  say(port.data());
  MPI_Comm client = MPI_COMM_NULL;
  say(outcome(MPI_Comm_accept(port.data(), info_of({"timeout", arguments[0]}), 0, MPI_COMM_WORLD, &client)));
}

// For two ranks. The messages are long enough for a barrier to overtake them.
void disconnect_in_mid_transfer(const Words& /*arguments*/) {
  constexpr int count = 4'000'000;
  const int rank = rank_in(MPI_COMM_WORLD);
  const std::vector<int> ours(count, 7);
  std::vector<int> theirs(count);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;

  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Isendrecv(ours.data(), count, MPI_INT, 1 - rank, 0, theirs.data(), count, MPI_INT, 1 - rank, 0, comm,
                &request);
  MPI_Request_free(&request);
  MPI_Comm_disconnect(&comm);
  say(theirs.back() == 7 ? "swapped" : "still swapping");

  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  if (rank == 0) MPI_Bsend(ours.data(), count, MPI_INT, 1, 0, comm);
  if (rank == 1) MPI_Irecv(theirs.data(), count, MPI_INT, 0, 0, comm, &request);
  MPI_Comm_disconnect(&comm);
  if (rank == 0) {
    int has_left = 0;
    MPI_Buffer_iflush(&request);
    MPI_Test(&request, &has_left, MPI_STATUS_IGNORE);
    say(has_left != 0 ? "sent" : "still sending");
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

void look_up(const Words& arguments) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  PortName port{};
  const int code = MPI_Lookup_name(arguments[0].c_str(), MPI_INFO_NULL, port.data());
  say(code == MPI_SUCCESS ? port.data() : outcome(code));
}

void look_up_from_the_last_rank(const Words& arguments) {
  const int rank = rank_in(MPI_COMM_WORLD);
  if (rank == 0) MPI_Publish_name(arguments[0].c_str(), MPI_INFO_NULL, "quay");
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank != size_of(MPI_COMM_WORLD) - 1) return;
  look_up(arguments);
  look_up({"unheard of"});
}

void misuse(const Words& arguments) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const char* service = arguments[0].c_str();
  PortName port{};
  MPI_Comm comm = MPI_COMM_WORLD;
  say(outcome(MPI_Comm_disconnect(&comm)));
  MPI_Open_port(MPI_INFO_NULL, port.data());
  MPI_Info brief = info_of({"timeout", "0.05"});
  say(outcome(MPI_Comm_connect(port.data(), brief, 0, MPI_COMM_WORLD, &comm)));
  say(outcome(MPI_Comm_accept(port.data(), brief, 0, MPI_COMM_WORLD, &comm)));
  say(outcome(MPI_Comm_connect(port.data(), info_of({"timeout", "soon"}), 0, MPI_COMM_WORLD, &comm)));
  say(outcome(MPI_Comm_connect(port.data(), brief, 1, MPI_COMM_WORLD, &comm)));
  say(outcome(MPI_Comm_connect("harbour", brief, 0, MPI_COMM_WORLD, &comm)));

  MPI_Publish_name(service, MPI_INFO_NULL, port.data());
  say(outcome(MPI_Publish_name(service, MPI_INFO_NULL, "another")));
  say(outcome(MPI_Unpublish_name(service, MPI_INFO_NULL, "another")));
  say(outcome(MPI_Unpublish_name(service, MPI_INFO_NULL, port.data())));
  look_up(arguments);

  MPI_Close_port(port.data());
  say(outcome(MPI_Close_port(port.data())));
  say(outcome(MPI_Comm_accept(port.data(), brief, 0, MPI_COMM_WORLD, &comm)));
  say(outcome(MPI_Comm_connect(port.data(), brief, 0, MPI_COMM_WORLD, &comm)));
  say(outcome(MPI_Comm_join(-1, &comm)));
}

// NAME: of two jobs, the first to come listens at that abstract socket.
void join(const Words& arguments) {
  sockaddr_un address{.sun_family = AF_UNIX};
  arguments[0].copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const auto* place = reinterpret_cast<const sockaddr*>(&address);
  int line = ::socket(AF_UNIX, SOCK_STREAM, 0);
  const bool is_first = ::bind(line, place, sizeof address) == 0 && ::listen(line, 1) == 0;
  if (is_first) {
    say("listening");
    line = ::accept(line, nullptr, nullptr);
  } else if (::connect(line, place, sizeof address) != 0) {
    return;
  }
  MPI_Comm other = MPI_COMM_NULL;
  MPI_Comm_join(line, &other);
  // The socket is the program's again at once, with nothing left in it.
  char letter = is_first ? 'a' : 'b';
  if (::write(line, &letter, 1) == 1 && ::read(line, &letter, 1) == 1) say({letter});
  work_together(other, !is_first);
  MPI_Comm_disconnect(&other);
}

}  // namespace

Parts connecting_parts() {
  return {{"serve", serve},
          {"call", call},
          {"look_up", look_up},
          {"look_up_from_the_last_rank", look_up_from_the_last_rank},
          {"misuse", misuse},
          {"join", join},
          {"accept_within", accept_within},
          {"disconnect_in_mid_transfer", disconnect_in_mid_transfer}};
}

}  // namespace weft::test
