// lifetimes NAME: small programs whose whole life, from before MPI_Init to their exit, is what a test checks.

#include <mpi.h>
#include <sys/mman.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string_view>

namespace {

int world_rank() {
  int rank = -1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

void print_phase() {
  int is_initialized = -1;
  int is_finalized = -1;
  MPI_Initialized(&is_initialized);
  MPI_Finalized(&is_finalized);
  std::printf("initialized %d, finalized %d\n", is_initialized, is_finalized);
}

void phases() {
  print_phase();
  MPI_Init(nullptr, nullptr);
  print_phase();
  MPI_Finalize();
  print_phase();
}

void wrong_argument() {
  MPI_Init(nullptr, nullptr);
  if (world_rank() == 1) MPI_Send(nullptr, 0, MPI_INT, 7, 0, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}

void own_error() {
  MPI_Init(nullptr, nullptr);
  int error_class = 0;
  MPI_Add_error_class(&error_class);
  MPI_Add_error_string(error_class, "the thread broke");
  MPI_Comm_call_errhandler(MPI_COMM_WORLD, error_class);
  MPI_Finalize();
}

void call_too_early() { world_rank(); }

void call_too_late() {
  MPI_Init(nullptr, nullptr);
  MPI_Finalize();
  MPI_Barrier(MPI_COMM_WORLD);
}

void errors_at_all_times() {
  const auto err = [] {
    int size = 0;
    std::puts(MPI_Comm_size(MPI_COMM_NULL, &size) != MPI_SUCCESS ? "returned" : "unnoticed");
  };
  err();
  MPI_Init(nullptr, nullptr);
  err();
  MPI_Finalize();
  err();
}

void print_subject(MPI_Comm* comm, int* /*code*/, ...) {
  std::puts(*comm == MPI_COMM_SELF ? "self" : "world");
}

void stray_errors() {
  MPI_Init(nullptr, nullptr);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(print_subject, &handler);
  for (const MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) {
    MPI_Comm_set_errhandler(comm, handler);
    int size = 0;
    MPI_Group_size(MPI_GROUP_NULL, &size);
  }
  MPI_Finalize();
}

void unheard_broadcast() {
  MPI_Init(nullptr, nullptr);
  int value = 1;
  if (world_rank() == 0) MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Finalize();
}

// Rank 0 has the first of its messages to each rank under way before that connection is made.
void tight_buffer() {
  MPI_Init(nullptr, nullptr);
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  std::array<char, 2000> message{};
  static std::array<char, sizeof message + MPI_BSEND_OVERHEAD> buffer;
  MPI_Buffer_attach(buffer.data(), buffer.size());
  if (world_rank() == 0) {
    for (int to = 1; to < ranks; ++to) {
      message.back() = static_cast<char>(to);
      MPI_Bsend(message.data(), message.size(), MPI_CHAR, to, 0, MPI_COMM_WORLD);
    }
  } else {
    MPI_Recv(message.data(), message.size(), MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    std::printf("%d\n", message.back());
  }
  MPI_Finalize();
}

// The message is long enough for the kernel to be the first that touches the bad part.
template <int wild_rank>
void wild_buffer() {
  MPI_Init(nullptr, nullptr);
  constexpr int size = 4 << 20;
  auto* buffer =
      static_cast<char*>(::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (world_rank() == wild_rank) ::mprotect(buffer + size / 2, size / 2, PROT_NONE);
  MPI_Bcast(buffer, size, MPI_CHAR, 0, MPI_COMM_WORLD);
  MPI_Finalize();
}

int print_farewell(MPI_Comm /*comm*/, int /*key*/, void* name, void* /*state*/) {
  int ranks = 1;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (world_rank() == 0) std::printf("%s on %d ranks\n", static_cast<const char*>(name), ranks);
  return MPI_SUCCESS;
}

void attach_farewell(MPI_Comm comm, const char* name) {
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, print_farewell, &key, nullptr);
  MPI_Comm_set_attr(comm, key, const_cast<char*>(name));
}

void farewells_at_exit() {
  // Registered first, so it runs after the destructors of all that MPI makes.
  std::atexit([] { MPI_Finalize(); });
  MPI_Init(nullptr, nullptr);
  attach_farewell(MPI_COMM_SELF, "older");
  attach_farewell(MPI_COMM_SELF, "newer");
  attach_farewell(MPI_COMM_WORLD, "world");
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, void (*)()> programs{
      {"phases", phases},
      {"wrong_argument", wrong_argument},
      {"own_error", own_error},
      {"call_too_early", call_too_early},
      {"call_too_late", call_too_late},
      {"errors_at_all_times", errors_at_all_times},
      {"stray_errors", stray_errors},
      {"unheard_broadcast", unheard_broadcast},
      {"tight_buffer", tight_buffer},
      {"wild_source", wild_buffer<0>},
      {"wild_destination", wild_buffer<1>},
      {"farewells_at_exit", farewells_at_exit},
  };
  programs.at(argc > 1 ? argv[1] : "")();
}
