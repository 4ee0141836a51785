// stuck SCENE [FILE]: an MPI program that deadlocks, or only seems to.

#include <mpi.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

/// Well beyond the time that the watch takes to report.
constexpr int slow_seconds = 7;

int rank = 0;
int size = 0;
int word = 0;
char** arguments = nullptr;

int next() { return (rank + 1) % size; }

void send(int to, int tag, MPI_Comm comm = MPI_COMM_WORLD) { MPI_Send(&word, 1, MPI_INT, to, tag, comm); }
void receive(int from, int tag, MPI_Comm comm = MPI_COMM_WORLD) {
  MPI_Recv(&word, 1, MPI_INT, from, tag, comm, MPI_STATUS_IGNORE);
}

MPI_Comm copy_of_world(const char* name) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  if (name != nullptr) MPI_Comm_set_name(copy, name);
  return copy;
}

MPI_Win window() {
  MPI_Win made = MPI_WIN_NULL;
  void* base = nullptr;
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base), &made);
  return made;
}

MPI_Group group_of(std::vector<int> ranks) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &group);
  MPI_Group_incl(group, static_cast<int>(ranks.size()), ranks.data(), &group);
  return group;
}

void await_file() {
  std::puts("ready");
  while (::access(arguments[2], F_OK) != 0) ::usleep(10'000);
}

using Scenes = std::map<std::string, void (*)()>;

Scenes two_sided_deadlocks() {
  return {
      {"receiving_first", [] { receive(next(), 7); }},
      {"sending_first",
       [] {
         const std::vector<char> large(1 << 20);
         MPI_Send(large.data(), 1 << 20, MPI_CHAR, next(), 5, MPI_COMM_WORLD);
       }},
      {"sending_to_itself", [] { MPI_Ssend(&word, 1, MPI_INT, rank, 2, MPI_COMM_WORLD); }},
      {"wrong_tag", [] { rank == 0 ? send(1, 8) : receive(0, 7); }},
      {"wrong_source",
       [] {
         if (rank == 0) MPI_Probe(1, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
         if (rank == 2) send(0, 3);
       }},
      {"wrong_destination",
       [] {
         if (rank == 0) send(2, 3);
         if (rank == 1) receive(0, 3);
       }},
      {"wrong_communicator",
       [] {
         MPI_Comm halo = copy_of_world("halo");
         rank == 0 ? send(1, 4, halo) : receive(0, 4);
       }},
      {"reversed_ranks",
       [] {
         MPI_Comm reversed = MPI_COMM_NULL;
         MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
         MPI_Sendrecv_replace(&word, 1, MPI_INT, MPI_PROC_NULL, 0, rank, 1, reversed, MPI_STATUS_IGNORE);
       }},
      {"swapping_with_wrong_tags",
       [] {
         std::vector<char> data(1 << 20);
         MPI_Request request = MPI_REQUEST_NULL;
         MPI_Isendrecv_replace(data.data(), 1 << 20, MPI_CHAR, next(), 1, next(), 2, MPI_COMM_WORLD,
                               &request);
         MPI_Wait(&request, MPI_STATUS_IGNORE);
       }},
      {"any_source", [] { receive(MPI_ANY_SOURCE, MPI_ANY_TAG); }},
      {"requests",
       [] {
         std::array<MPI_Request, 2> requests{};
         for (const int tag : {0, 1})
           MPI_Irecv(nullptr, 0, MPI_INT, next(), tag, MPI_COMM_WORLD, &requests[tag]);
         rank == 0 ? MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE)
                   : MPI_Waitany(2, requests.data(), &word, MPI_STATUS_IGNORE);
       }},
      {"after_a_death",
       [] {
         MPI_Barrier(MPI_COMM_WORLD);
         if (rank == 2) std::raise(::sleep(1) + SIGKILL);
         receive(1 - rank, 0);
       }},
      {"with_a_thread",
       [] {
         if (rank == 1) std::thread(::pause).detach();
         receive(next(), 0);
       }},
  };
}

Scenes collective_deadlocks() {
  return {
      {"missed_barrier",
       [] {
         for (int round = 0; round < (rank == 2 ? 20 : 21); ++round) MPI_Barrier(MPI_COMM_WORLD);
         if (rank == 2) receive(0, 9);
       }},
      {"missed_barrier_in_a_row",
       [] {
         MPI_Comm row = MPI_COMM_NULL;
         MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &row);
         if (rank % 2 == 0) MPI_Barrier(row);
       }},
      {"rival_collectives",
       [] {
         rank == 0 ? MPI_Reduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD)
                   : MPI_Bcast(&word, 1, MPI_INT, 0, MPI_COMM_WORLD);
       }},
      {"two_roots", [] { MPI_Bcast(&word, 1, MPI_INT, next(), MPI_COMM_WORLD); }},
      {"gone_past",
       [] {
         MPI_Reduce(rank == 0 ? MPI_IN_PLACE : &word, &word, rank == 0 ? 1 : 0, MPI_INT, MPI_SUM, 0,
                    MPI_COMM_WORLD);
       }},
      {"crossed_communicators",
       [] {
         const std::array comms{copy_of_world("rows"), copy_of_world(nullptr)};
         MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, comms.at(rank % 2));
       }},
      {"unstarted_collective",
       [] {
         MPI_Request request = MPI_REQUEST_NULL;
         if (rank != 1) MPI_Ibarrier(MPI_COMM_WORLD, &request);
         MPI_Wait(&request, MPI_STATUS_IGNORE);  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
       }},
  };
}

Scenes one_sided_deadlocks() {
  return {
      {"crossed_locks",
       [] {
         MPI_Win table = window();
         MPI_Win_set_name(table, "table");
         MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, table);
         MPI_Barrier(MPI_COMM_WORLD);
         MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next(), 0, table);
       }},
      {"starting_before_posting", [] { MPI_Win_start(group_of({next()}), 0, window()); }},
      {"missed_fence",
       [] {
         MPI_Win table = window();
         rank == 0 ? MPI_Win_fence(0, table) : MPI_Barrier(MPI_COMM_WORLD);
       }},
  };
}

Scenes slow_but_correct() {
  return {
      {"computing",
       [] {
         if (rank == 1) ::sleep(slow_seconds);
         MPI_Barrier(MPI_COMM_WORLD);
       }},
      {"polling",
       [] {
         if (rank != 0) return receive(0, 0);
         for (const double end = MPI_Wtime() + slow_seconds; MPI_Wtime() < end; ::usleep(1000))
           MPI_Iprobe(1, 0, MPI_COMM_WORLD, &word, MPI_STATUS_IGNORE);
         send(1, 0);
       }},
      {"accepting",
       [] {
         std::array<char, MPI_MAX_PORT_NAME> port{};
         MPI_Open_port(MPI_INFO_NULL, port.data());
         MPI_Info info = MPI_INFO_NULL;
         MPI_Info_create(&info);
         MPI_Info_set(info, "timeout", std::to_string(slow_seconds).c_str());
         MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
         MPI_Comm client = MPI_COMM_NULL;
         MPI_Comm_accept(port.data(), info, 0, MPI_COMM_WORLD, &client);
       }},
      {"awaiting_another_job",
       [] {
         MPI_Comm other = MPI_COMM_NULL;
         MPI_Comm_get_parent(&other);
         if (other != MPI_COMM_NULL) {
           ::sleep(slow_seconds);
           for (const int parent : {0, 1}) send(parent, 0, other);
         } else {
           MPI_Comm_spawn(arguments[0], arguments + 1, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                          MPI_ERRCODES_IGNORE);
           receive(rank == 0 ? 0 : MPI_ANY_SOURCE, 0, other);
         }
         MPI_Comm_disconnect(&other);
       }},
      {"sending_from_a_thread",
       [] {
         std::thread sender([] {
           await_file();
           MPI_Send(nullptr, 0, MPI_INT, next(), 0, MPI_COMM_WORLD);
         });
         receive(MPI_ANY_SOURCE, 0);
         sender.join();
         ::sleep(6);  // The watch looks again every two seconds.
       }},
      {"holding_up",
       [] {
         MPI_Barrier(MPI_COMM_WORLD);
         if (rank == 0) {
           send(1, 8);
           await_file();
           send(1, 7);
         }
         if (rank == 1) {
           for (const int tag : {7, 8}) receive(0, tag);
         }
         MPI_Barrier(MPI_COMM_WORLD);
       }},
      {"ping_pong",
       [] {
         MPI_Barrier(MPI_COMM_WORLD);
         await_file();
         if (rank == 0) send(1, 0);
         receive(next(), 0);
         if (rank == 1) send(0, 0);
       }},
  };
}

}  // namespace

int main(int /*argc*/, char** argv) {
  Scenes scenes = two_sided_deadlocks();
  for (Scenes more : {collective_deadlocks(), one_sided_deadlocks(), slow_but_correct()}) scenes.merge(more);
  arguments = argv;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &word);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  scenes.at(argv[1])();
  MPI_Finalize();
}
