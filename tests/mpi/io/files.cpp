#include "mpi/io/files.hpp"

#include <unistd.h>

#include <cstring>
#include <fstream>

namespace weft::test {

testing::AssertionResult succeeded(int code) {
  return code == MPI_SUCCESS ? testing::AssertionSuccess() : testing::AssertionFailure() << string_of(code);
}

OwnedInfo info_of(std::initializer_list<std::pair<const char*, std::string>> entries) {
  OwnedInfo info;
  MPI_Info_create(info.out());
  for (const auto& [key, value] : entries) MPI_Info_set(info, key, value.c_str());
  return info;
}

OwnedType one_in(int period, MPI_Datatype element) {
  const int one = 1;
  const int first = 0;
  OwnedType type;
  MPI_Type_create_subarray(1, &period, &one, &first, MPI_ORDER_C, element, type.out());
  MPI_Type_commit(type.out());
  return type;
}

Files::Files(const std::string& parent) : folder(parent + "weft-files-XXXXXX") {
  if (rank == 0) {
    EXPECT_NE(::mkdtemp(folder.data()), nullptr);
  }
  MPI_Bcast(folder.data(), static_cast<int>(folder.size()), MPI_CHAR, 0, world);
  path = folder + "/data";
}

void Files::TearDown() {
  if (HasFailure()) return;  // The other ranks may be anywhere.
  MPI_Barrier(world);
  if (rank == 0) {
    ::unlink(path.c_str());
    EXPECT_EQ(::rmdir(folder.c_str()), 0) << "a stray file is in " << folder;
  }
  if (file != MPI_FILE_NULL) {
    EXPECT_OK(MPI_File_close(&file));
  }
}

void Files::open(int mode, MPI_Info info) {
  if (file != MPI_FILE_NULL) {
    EXPECT_OK(MPI_File_close(&file));
  }
  EXPECT_OK(MPI_File_open(world, path.c_str(), mode, info, &file));
}

void Files::interleave(const char* representation) {
  EXPECT_OK(MPI_File_set_view(file, MPI_Offset{4} * rank, MPI_INT, one_in(size, MPI_INT), representation,
                              MPI_INFO_NULL));
}

Payload Files::contents() const {
  MPI_Barrier(world);
  std::ifstream in(path, std::ios::binary | std::ios::ate);
  Payload bytes(in ? static_cast<std::size_t>(in.tellg()) : 0);
  in.seekg(0).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  MPI_Barrier(world);
  return bytes;
}

Ints Files::ints() const {
  const Payload bytes = contents();
  Ints all(bytes.size() / sizeof(int));
  std::memcpy(all.data(), bytes.data(), all.size() * sizeof(int));
  return all;
}

void Files::fill(const Payload& bytes) const {
  MPI_Barrier(world);
  if (rank == 0) std::ofstream(path).write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  MPI_Barrier(world);
}

MPI_Offset Files::position() const {
  MPI_Offset offset = -1;
  EXPECT_OK(MPI_File_get_position(file, &offset));
  return offset;
}

MPI_Offset Files::shared_position() const {
  MPI_Offset offset = -1;
  MPI_Barrier(world);
  EXPECT_OK(MPI_File_get_position_shared(file, &offset));
  MPI_Barrier(world);
  return offset;
}

MPI_Offset Files::file_size() const {
  MPI_Offset bytes = -1;
  EXPECT_OK(MPI_File_get_size(file, &bytes));
  return bytes;
}

}  // namespace weft::test
