// hdf5_matrix write|read FILE: a parallel HDF5 program, built against Debian's libraries and MPIs.
// The writers own alternate columns, and the readers, of whom there may be fewer, blocks of rows.

#include <hdf5.h>

#include <array>
#include <cstdio>
#include <string_view>
#include <vector>

namespace {

constexpr hsize_t rows = 240;
constexpr hsize_t columns = 360;
using Pair = std::array<hsize_t, 2>;

template <class Result>
Result check(Result result) {
  if (result < 0) MPI_Abort(MPI_COMM_WORLD, 1);  // HDF5 has said why.
  return result;
}

/// Writes or reads this rank's cells of one data set, and returns how many are right.
long transfer(hid_t set, bool writes, hsize_t rank, hsize_t ranks) {
  const Pair start = writes ? Pair{0, rank} : Pair{rank * rows / ranks, 0};
  const Pair stride{1, writes ? ranks : 1};
  const Pair count = writes ? Pair{rows, columns / ranks} : Pair{rows / ranks, columns};
  std::vector<double> expected(count[0] * count[1]);
  for (hsize_t cell = 0; cell < expected.size(); ++cell) {
    const hsize_t index = (start[0] + cell / count[1]) * columns + start[1] + cell % count[1] * stride[1];
    expected[cell] = static_cast<double>(index);
  }
  const hid_t in_file = check(H5Dget_space(set));
  check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), stride.data(), count.data(), nullptr));
  const hid_t in_memory = check(H5Screate_simple(2, count.data(), nullptr));
  const hid_t how = check(H5Pcreate(H5P_DATASET_XFER));
  check(H5Pset_dxpl_mpio(how, H5FD_MPIO_COLLECTIVE));
  std::vector<double> cells = writes ? expected : std::vector<double>(expected.size(), -1);
  check(writes ? H5Dwrite(set, H5T_NATIVE_DOUBLE, in_memory, in_file, how, cells.data())
               : H5Dread(set, H5T_NATIVE_DOUBLE, in_memory, in_file, how, cells.data()));
  H5D_mpio_actual_io_mode_t mode{};
  check(H5Pget_mpio_actual_io_mode(how, &mode));
  check(H5Pclose(how));
  check(H5Sclose(in_memory));
  check(H5Sclose(in_file));
  check(H5Dclose(set));
  return cells == expected && mode != H5D_MPIO_NO_COLLECTIVE ? std::ssize(cells) : 0;
}

hid_t create_set(hid_t file, const char* name, bool is_chunked) {
  const hid_t space = check(H5Screate_simple(2, Pair{rows, columns}.data(), nullptr));
  const hid_t layout = check(H5Pcreate(H5P_DATASET_CREATE));
  if (is_chunked) check(H5Pset_chunk(layout, 2, Pair{50, 70}.data()));
  return check(H5Dcreate2(file, name, H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, layout, H5P_DEFAULT));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const bool writes = argv[1] == std::string_view("write");
  const hid_t access = check(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
  const hid_t file = check(writes ? H5Fcreate(argv[2], H5F_ACC_TRUNC, H5P_DEFAULT, access)
                                  : H5Fopen(argv[2], H5F_ACC_RDONLY, access));
  long right = 0;
  for (const bool is_chunked : {false, true}) {
    const char* name = is_chunked ? "chunked" : "contiguous";
    const hid_t set = writes ? create_set(file, name, is_chunked) : check(H5Dopen2(file, name, H5P_DEFAULT));
    right += transfer(set, writes, rank, ranks);
  }
  check(H5Fclose(file));
  check(H5Pclose(access));
  MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> library{};
  int length = 0;
  MPI_Get_library_version(library.data(), &length);
  if (rank == 0) std::printf("%ld cells are right on %d ranks of %.4s\n", right, ranks, library.data());
  MPI_Finalize();
}
