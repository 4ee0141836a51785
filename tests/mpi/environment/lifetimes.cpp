// lifetimes NAME: small programs whose whole life, from before MPI_Init to their exit, is what a test checks.

#include <mpi.h>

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
      {"stray_errors", stray_errors},
      {"farewells_at_exit", farewells_at_exit},
  };
  programs.at(argc > 1 ? argv[1] : "")();
}
