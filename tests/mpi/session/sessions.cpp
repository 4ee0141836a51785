// sessions STEP...: takes the steps in order, so that a test can try any life. Rank 0 prints what it finds.

#include <mpi.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

MPI_Session open_session(MPI_Info hints = MPI_INFO_NULL) {
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Session_init(hints, MPI_ERRORS_ARE_FATAL, &session);
  return session;
}

MPI_Comm comm_of(MPI_Session session, const std::string& tag) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group_from_session_pset(session, "mpi://world", &group);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_create_from_group(group, tag.c_str(), MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Group_free(&group);
  return comm;
}

int rank_in(MPI_Comm comm) {
  int rank = -1;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

void count_ranks(MPI_Session session, const std::string& tag) {
  MPI_Comm comm = comm_of(session, tag);
  int ranks = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, comm);
  if (rank_in(comm) == 0) std::printf("%d ranks\n", ranks);
  MPI_Comm_free(&comm);
}

MPI_Session current = MPI_SESSION_NULL;

void close_current() { MPI_Session_finalize(&current); }

void threads() {
  std::vector<std::jthread> all;
  for (const char* tag : {"first", "second", "third"}) {
    all.emplace_back([tag] {
      for (int round = 0; round < 2; ++round) {
        MPI_Session session = open_session();
        count_ranks(session, tag);
        MPI_Session_finalize(&session);
      }
    });
  }
}

void print_phase() {
  int is_initialized = -1;
  int is_finalized = -1;
  MPI_Initialized(&is_initialized);
  MPI_Finalized(&is_finalized);
  std::printf("phase %d%d\n", is_initialized, is_finalized);
}

void print_value(MPI_Info info, const char* key) {
  std::array<char, 100> value{};
  int room = value.size();
  int found = 0;
  MPI_Info_get_string(info, key, &room, value.data(), &found);
  std::puts(value.data());
  MPI_Info_free(&info);
}

void describe() {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "thread_level", "MPI_THREAD_FUNNELED");
  MPI_Info_set(info, "mpi_memory_alloc_kinds", "cuda,mpi:alloc_mem");
  current = open_session(info);
  MPI_Info_free(&info);
  for (const char* key : {"thread_level", "mpi_memory_alloc_kinds"}) {
    MPI_Session_get_info(current, &info);
    print_value(info, key);
  }
  int sets = 0;
  MPI_Session_get_num_psets(current, MPI_INFO_NULL, &sets);
  for (int n = 0; n < sets; ++n) {
    int room = 0;
    MPI_Session_get_nth_pset(current, MPI_INFO_NULL, n, &room, nullptr);
    std::vector<char> name(room);
    MPI_Session_get_nth_pset(current, MPI_INFO_NULL, n, &room, name.data());
    std::printf("%s ", name.data());
    MPI_Session_get_pset_info(current, name.data(), &info);
    print_value(info, "mpi_size");
  }
}

void print_class(MPI_Session* /*session*/, int* code, ...) { std::printf("error %d\n", *code); }

void mistakes() {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Session_create_errhandler(print_class, &handler);
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "thread_level", "many");
  MPI_Session_init(info, handler, &current);
  MPI_Session_init(MPI_INFO_NULL, handler, &current);
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group_from_session_pset(current, "mpi://MOON", &group);
}

// Rank 1 is on its way out before rank 0 asks for its messages.
void parting_messages() {
  MPI_Comm comm = comm_of(current, "parting");
  static std::vector<char> message(1 << 20, static_cast<char>(rank_in(comm)));
  const auto size = static_cast<int>(message.size());
  if (rank_in(comm) == 1) {
    MPI_Session_attach_buffer(current, MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(message.data(), size, MPI_CHAR, 0, 0, comm);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(new char[size]{2}, size, MPI_CHAR, 0, 0, comm, &request);
    MPI_Request_free(&request);
    MPI_Isendrecv(new char[size]{3}, size, MPI_CHAR, 0, 0, nullptr, 0, MPI_CHAR, MPI_PROC_NULL, 0, comm,
                  &request);
    MPI_Request_free(&request);
  } else {
    for (int round = 0; round < 3; ++round) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      MPI_Recv(message.data(), size, MPI_CHAR, 1, 0, comm, MPI_STATUS_IGNORE);
      std::printf("%d\n", message.front());
    }
  }
  MPI_Comm_free(&comm);
}

void open_on_rank_0() {
  if (rank_in(MPI_COMM_WORLD) != 0) return;
  current = open_session();
  close_current();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> steps{
      {"init", [] { MPI_Init(nullptr, nullptr); }},
      {"finalize", [] { MPI_Finalize(); }},
      {"open", [] { current = open_session(); }},
      {"close", close_current},
      {"close_at_exit", [] { std::atexit(close_current); }},
      {"count", [] { count_ranks(current, "count"); }},
      {"threads", threads},
      {"phase", print_phase},
      {"describe", describe},
      {"mistakes", mistakes},
      {"parting_messages", parting_messages},
      {"open_on_rank_0", open_on_rank_0},
  };
  for (int index = 1; index < argc; ++index) steps.at(argv[index])();
}
