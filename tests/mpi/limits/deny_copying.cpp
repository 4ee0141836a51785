// deny_copying PROGRAM [ARGUMENT...]

#include "mpi/limits/deny_copying.hpp"

#include <cstdio>

int main(int argc, char** argv) {
  if (argc > 1 && weft::test::deny_copying_between_processes()) execvp(argv[1], argv + 1);
  std::perror("deny_copying");
  return 1;
}
