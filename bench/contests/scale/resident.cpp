// Prints the memory of a process that does nothing. Built WITH_MPI, it is a rank that has met the others.
// It uses only the C library, so that whatever else MPI loads is counted against MPI.

#include <unistd.h>

#include <array>
#include <cstdio>

#ifdef WITH_MPI
#include <mpi.h>
#endif

namespace {

void print_memory() {
  constexpr int settling_microseconds = 100'000;
  usleep(settling_microseconds);
  std::FILE* file = std::fopen("/proc/self/smaps_rollup", "r");
  if (file == nullptr) return;
  std::array<char, 4096> text{};
  std::fwrite(text.data(), 1, std::fread(text.data(), 1, text.size(), file), stdout);
  std::fflush(stdout);
  std::fclose(file);
}

}  // namespace

int main() {
#ifdef WITH_MPI
  MPI_Init(nullptr, nullptr);
  MPI_Barrier(MPI_COMM_WORLD);
  print_memory();
  MPI_Finalize();
#else
  print_memory();
#endif
}
