#pragma once

#include <mpi.h>

#include <map>
#include <string>
#include <vector>

// One MPI program that plays every part, which its first argument names. It prints what it finds.
namespace weft::test {

using Words = std::vector<std::string>;
using Parts = std::map<std::string, void (*)(const Words& arguments)>;

[[nodiscard]] Parts spawning_parts();
[[nodiscard]] Parts connecting_parts();

void say(const std::string& line);
[[nodiscard]] int rank_in(MPI_Comm comm);
[[nodiscard]] int size_of(MPI_Comm comm);
[[nodiscard]] MPI_Comm parent();
/// "ok", or the error's string.
[[nodiscard]] std::string outcome(int code);
/// Keys and values in turn. It is never freed.
[[nodiscard]] MPI_Info info_of(const Words& pairs);
[[nodiscard]] std::string own_path();

/// Has the last rank of `comm` start this program again.
[[nodiscard]] MPI_Comm spawn_self(Words arguments, int count, MPI_Comm comm = MPI_COMM_WORLD,
                                  MPI_Info info = MPI_INFO_NULL);

/// Merges, and returns the sum of all new ranks as a reduction gives it.
[[nodiscard]] int merge_and_reduce(MPI_Comm inter, bool is_high);
/// Merges, uses collectives and a window, and has the first rank say what came of it.
void work_together(MPI_Comm inter, bool is_high);

}  // namespace weft::test
