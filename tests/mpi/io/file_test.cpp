// What passes through each ABI's conversions: modes, handles, handlers, hints, views and representations.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "mpi/io/files.hpp"

namespace weft::test {
namespace {

class File : public Files {
 protected:
  int try_open(const std::string& name, int mode) {
    return MPI_File_open(world, name.c_str(), mode, MPI_INFO_NULL, &file);
  }
  int try_view(MPI_Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
               const char* name = "native") {
    return MPI_File_set_view(file, displacement, etype, filetype, name, MPI_INFO_NULL);
  }
  std::string hint(const char* key) {
    OwnedInfo info;
    EXPECT_OK(MPI_File_get_info(file, info.out()));
    std::array<char, 256> value{};
    int found = 0;
    MPI_Info_get(info, key, 255, value.data(), &found);
    return value.data();
  }
};

TEST_F(File, KeepsItsModeGroupAndHandle) {
  const int mode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY | MPI_MODE_UNIQUE_OPEN;
  open(mode);
  int told = 0;
  EXPECT_OK(MPI_File_get_amode(file, &told));
  EXPECT_EQ(told, mode);
  OwnedGroup group;
  EXPECT_OK(MPI_File_get_group(file, group.out()));
  EXPECT_EQ(members_of_group(group), members_of(world));
  EXPECT_EQ(MPI_File_f2c(MPI_File_c2f(file)), file);
  const MPI_File stale = file;
  EXPECT_OK(MPI_File_close(&file));
  EXPECT_EQ(file, MPI_FILE_NULL);
  EXPECT_TRUE(failed_with(MPI_File_sync(stale), MPI_ERR_FILE, "freed"));
  EXPECT_TRUE(failed_with(MPI_File_close(&file), MPI_ERR_FILE, "MPI_FILE_NULL"));
}

TEST_F(File, ThatCannotBeOpenedIsNamedWithTheCause) {
  EXPECT_TRUE(failed_with(try_open(path, MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE, path));
  EXPECT_TRUE(failed_with(MPI_File_delete(path.c_str(), MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE, path));
  EXPECT_TRUE(failed_with(try_open(folder, MPI_MODE_RDONLY), MPI_ERR_BAD_FILE, "Is a directory"));
  EXPECT_TRUE(failed_with(try_open(path + std::string(300, 'x'), MPI_MODE_RDONLY), MPI_ERR_BAD_FILE));
  fill({1});
  EXPECT_TRUE(failed_with(try_open(path, MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR),
                          MPI_ERR_FILE_EXISTS, path));
  EXPECT_TRUE(failed_with(try_open(rank == last ? path + "x" : path, MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE,
                          "datax"));
  EXPECT_EQ(file, MPI_FILE_NULL);
}

TEST_F(File, RefusesModesThatMakeNoSense) {
  for (const int mode : {0, MPI_MODE_RDONLY | MPI_MODE_RDWR, MPI_MODE_RDONLY | MPI_MODE_CREATE,
                         MPI_MODE_RDWR | MPI_MODE_SEQUENTIAL, MPI_MODE_RDWR | 1 << 20}) {
    EXPECT_TRUE(failed_with(try_open(path, mode), MPI_ERR_AMODE)) << mode;
  }
  if (size == 1) return;
  EXPECT_TRUE(
      failed_with(try_open(path, rank == 0 ? MPI_MODE_RDWR : MPI_MODE_WRONLY), MPI_ERR_NOT_SAME, "amode"));
}

TEST_F(File, AllowsOnlyWhatItsModeDoes) {
  int value = 0;
  open(MPI_MODE_CREATE | MPI_MODE_WRONLY);
  EXPECT_TRUE(failed_with(MPI_File_read(file, &value, 1, MPI_INT, &status), MPI_ERR_ACCESS, "WRONLY"));
  open(MPI_MODE_RDONLY);
  EXPECT_TRUE(failed_with(MPI_File_write_all(file, &value, 1, MPI_INT, &status), MPI_ERR_READ_ONLY, path));
  EXPECT_TRUE(failed_with(MPI_File_set_size(file, 1), MPI_ERR_READ_ONLY));
  EXPECT_EQ(position(), 0);
}

TEST_F(File, AppendsAndIsDeletedOnCloseUnderADriversPrefix) {
  fill(payload(10, 1));
  EXPECT_OK(try_open("ufs:" + path, MPI_MODE_RDWR | MPI_MODE_APPEND | MPI_MODE_DELETE_ON_CLOSE));
  EXPECT_EQ(position(), 10);
  EXPECT_EQ(shared_position(), 10);
  EXPECT_OK(MPI_File_close(&file));
  EXPECT_NE(::access(path.c_str(), F_OK), 0);
}

TEST_F(File, GrowsAndShrinks) {
  fill(payload(10, 1));
  open();
  EXPECT_OK(MPI_File_preallocate(file, 4));
  EXPECT_EQ(file_size(), 10);
  EXPECT_OK(MPI_File_preallocate(file, 5000));
  EXPECT_EQ(file_size(), 5000);
  EXPECT_OK(MPI_File_set_size(file, 10));
  EXPECT_OK(MPI_File_sync(file));
  EXPECT_EQ(contents(), payload(10, 1));
  EXPECT_TRUE(failed_with(MPI_File_set_size(file, -1), MPI_ERR_ARG, "size is -1"));
}

TEST_F(File, TellsTheHintsThatItHeeds) {
  open(MPI_MODE_CREATE | MPI_MODE_RDWR,
       info_of({{"cb_buffer_size", "4096"}, {"file_perm", "0600"}, {"odd", "1"}}));
  EXPECT_OK(MPI_File_set_info(file, info_of({{"cb_nodes", "999"}, {"cb_buffer_size", "much"}})));
  EXPECT_EQ(hint("cb_buffer_size"), "4096");
  EXPECT_EQ(hint("cb_nodes"), std::to_string(size));
  EXPECT_EQ(hint("filename"), path);
  EXPECT_EQ(hint("odd"), "");
  struct stat facts{};
  ::stat(path.c_str(), &facts);
  EXPECT_EQ(facts.st_mode & 0777, 0600U);
}

std::vector<std::pair<MPI_File, int>> calls;
void note_call(MPI_File* subject, int* code, ...) { calls.emplace_back(*subject, *code); }

TEST_F(File, InheritsTheHandlerOfTheNullFile) {
  OwnedErrhandler handler;
  MPI_File_create_errhandler(note_call, handler.out());
  EXPECT_OK(MPI_File_set_errhandler(MPI_FILE_NULL, handler));
  try_open(path, MPI_MODE_RDONLY);
  open();
  EXPECT_OK(MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN));
  MPI_File_seek(file, -1, MPI_SEEK_SET);
  EXPECT_OK(MPI_File_call_errhandler(file, MPI_ERR_IO));
  EXPECT_EQ(calls, (decltype(calls){
                       {MPI_FILE_NULL, MPI_ERR_NO_SUCH_FILE}, {file, MPI_ERR_ARG}, {file, MPI_ERR_IO}}));
}

void forgive(MPI_File* /*subject*/, int* code, ...) { *code = MPI_SUCCESS; }

TEST_F(File, ReturnsTheCodeThatItsHandlerLeaves) {
  open();
  OwnedErrhandler handler;
  MPI_File_create_errhandler(forgive, handler.out());
  EXPECT_OK(MPI_File_set_errhandler(file, handler));
  EXPECT_OK(MPI_File_seek(file, -1, MPI_SEEK_SET));
}

TEST_F(File, SeeksAndTellsInEtypes) {
  fill(Payload(100));
  open();
  EXPECT_OK(try_view(8, MPI_INT, one_in(3, MPI_INT)));
  EXPECT_OK(MPI_File_seek(file, -1, MPI_SEEK_END));
  EXPECT_EQ(position(), 7);
  EXPECT_OK(MPI_File_seek(file, -2, MPI_SEEK_CUR));
  MPI_Offset offset = 0;
  EXPECT_OK(MPI_File_get_byte_offset(file, position(), &offset));
  EXPECT_EQ(offset, 68);
  EXPECT_OK(MPI_File_seek_shared(file, 1, MPI_SEEK_END));
  EXPECT_EQ(shared_position(), 9);

  MPI_Datatype etype = MPI_DATATYPE_NULL;
  OwnedType filetype;
  std::array<char, MPI_MAX_DATAREP_STRING> name{};
  EXPECT_OK(MPI_File_get_view(file, &offset, &etype, filetype.out(), name.data()));
  EXPECT_EQ(offset, 8);
  EXPECT_EQ(etype, MPI_INT);
  EXPECT_STREQ(name.data(), "native");
  EXPECT_OK(try_view(0, etype, filetype));
  EXPECT_EQ(position(), 0);
  EXPECT_EQ(shared_position(), 0);
}

TEST_F(File, RefusesViewsAndAccessesThatMakeNoSense) {
  open();
  OwnedType backwards;
  MPI_Type_vector(2, 1, -1, MPI_INT, backwards.out());
  OwnedType swapped;
  MPI_Type_create_indexed_block(2, 1, Ints{2, 0}.data(), MPI_INT, swapped.out());
  EXPECT_TRUE(failed_with(try_view(0, MPI_INT, swapped), MPI_ERR_TYPE, "committed"));
  MPI_Type_commit(backwards.out());
  MPI_Type_commit(swapped.out());
  EXPECT_TRUE(failed_with(try_view(0, MPI_INT, backwards), MPI_ERR_IO, "backwards"));
  EXPECT_TRUE(
      failed_with(try_view(0, MPI_INT, rank == last ? swapped.get() : MPI_INT), MPI_ERR_IO, "decrease"));
  EXPECT_TRUE(failed_with(try_view(0, swapped, MPI_DOUBLE), MPI_ERR_IO, "etype is"));
  EXPECT_TRUE(failed_with(try_view(0, MPI_INT, MPI_SHORT), MPI_ERR_TYPE, "whole etypes"));
  EXPECT_TRUE(failed_with(try_view(MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT), MPI_ERR_ARG));
  EXPECT_TRUE(failed_with(try_view(0, MPI_INT, MPI_INT, "odd"), MPI_ERR_UNSUPPORTED_DATAREP, "'odd'"));
  EXPECT_OK(try_view(0, MPI_INT, MPI_INT));
  EXPECT_TRUE(failed_with(MPI_File_write(file, &rank, 1, MPI_SHORT, &status), MPI_ERR_TYPE, "etype"));
  EXPECT_TRUE(
      failed_with(MPI_File_write_at(file, -1, &rank, 1, MPI_INT, &status), MPI_ERR_ARG, "offset is -1"));
  EXPECT_TRUE(failed_with(MPI_File_write_at(file, INT64_MAX, &rank, 1, MPI_INT, &status), MPI_ERR_ARG));
  EXPECT_EQ(file_size(), 0);
}

TEST_F(File, ThatIsSequentialGoesOnFromTheSharedPointer) {
  open(MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
  EXPECT_OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, &status));
  EXPECT_OK(try_view(MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT));
  EXPECT_OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, &status));
  EXPECT_TRUE(failed_with(MPI_File_write(file, &rank, 1, MPI_INT, &status), MPI_ERR_UNSUPPORTED_OPERATION));
  Ints expected;
  for (int index = 0; index < 2 * size; ++index) expected.push_back(index % size);
  EXPECT_EQ(ints(), expected);
}

TEST_F(File, ThatIsAPipeGetsOrderedWritesInOrder) {
  constexpr int rounds = 20;
  int reader = -1;
  if (rank == 0 && ::mkfifo(path.c_str(), 0600) == 0) reader = ::open(path.c_str(), O_RDONLY | O_NONBLOCK);
  MPI_Barrier(world);
  open(MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
  for (int round = 0; round < rounds; ++round) {
    const int number = round * size + rank;
    EXPECT_OK(MPI_File_write_ordered(file, &number, 1, MPI_INT, &status));
  }
  if (rank != 0) return;
  Ints numbers(static_cast<std::size_t>(rounds) * size);
  EXPECT_EQ(::read(reader, numbers.data(), numbers.size() * sizeof(int)), numbers.size() * sizeof(int));
  EXPECT_TRUE(std::ranges::is_sorted(numbers)) << testing::PrintToString(numbers);
  ::close(reader);
}

TEST_F(File, InExternal32IsBigEndianAndScalesItsView) {
  open();
  const OwnedType filetype = one_in(size, MPI_LONG);
  EXPECT_OK(try_view(MPI_Offset{4} * rank, MPI_LONG, filetype, "external32"));
  MPI_Aint extent = 0;
  EXPECT_OK(MPI_File_get_type_extent(file, filetype, &extent));
  EXPECT_EQ(extent, 4 * size);
  const std::array<long, 2> values{0x01020300 + rank, -2};
  EXPECT_OK(MPI_File_write_all(file, values.data(), 2, MPI_LONG, &status));
  EXPECT_EQ(count_of(status, MPI_LONG), 2);
  Payload expected;
  for (int each = 0; each < size; ++each)
    expected.insert(expected.end(), {1, 2, 3, static_cast<std::uint8_t>(each)});
  for (int each = 0; each < size; ++each) expected.insert(expected.end(), {255, 255, 255, 254});
  EXPECT_EQ(contents(), expected);

  OwnedType triple;
  MPI_Type_contiguous(3, MPI_LONG, triple.out());
  MPI_Type_commit(triple.out());
  std::array<long, 3> back{7, 7, 7};
  EXPECT_OK(MPI_File_read_at_all(file, 0, back.data(), 1, triple, &status));
  EXPECT_EQ(count_of(status, MPI_LONG), 2);
  EXPECT_EQ(back, (std::array<long, 3>{values[0], -2, 7}));
}

const std::thread::id main_thread = std::this_thread::get_id();
std::atomic<bool> was_called_elsewhere{false};

void note_thread() {
  if (std::this_thread::get_id() != main_thread) was_called_elsewhere = true;
}

// It keeps an int in a byte, and refuses one that does not fit.
int register_narrow() {
  const auto read = [](void* user, MPI_Datatype, int count, void* in_file, MPI_Offset first, void*) -> int {
    note_thread();
    std::copy_n(static_cast<std::uint8_t*>(in_file), count, static_cast<int*>(user) + first);
    return MPI_SUCCESS;
  };
  const auto write = [](void* user, MPI_Datatype, int count, void* in_file, MPI_Offset first, void*) -> int {
    note_thread();
    const int* values = static_cast<int*>(user) + first;
    std::copy_n(values, count, static_cast<std::uint8_t*>(in_file));
    return *std::max_element(values, values + count) < 256 ? MPI_SUCCESS : MPI_ERR_OTHER;
  };
  const auto extent = [](MPI_Datatype type, MPI_Aint* bytes, void*) -> int {
    note_thread();
    *bytes = 1;
    return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
  };
  return MPI_Register_datarep("narrow", read, write, extent, nullptr);
}

TEST_F(File, InTheProgramsOwnRepresentationGoesThroughItsFunctions) {
  EXPECT_OK(register_narrow());
  EXPECT_TRUE(failed_with(register_narrow(), MPI_ERR_DUP_DATAREP, "'narrow'"));
  open();
  EXPECT_TRUE(failed_with(try_view(0, MPI_FLOAT, MPI_FLOAT, "narrow"), MPI_ERR_CONVERSION, "MPI_FLOAT"));
  EXPECT_OK(try_view(rank, MPI_INT, one_in(size, MPI_INT), "narrow"));
  const Ints values{rank, size + rank};
  EXPECT_OK(MPI_File_write_all(file, values.data(), 2, MPI_INT, &status));
  Payload expected;
  for (int each = 0; each < 2 * size; ++each) expected.push_back(each);
  EXPECT_EQ(contents(), expected);

  Ints back(3, -1);
  MPI_Request request = MPI_REQUEST_NULL;
  EXPECT_OK(MPI_File_iread_at_all(file, 0, back.data(), 3, MPI_INT, &request));
  MPI_Wait(&request, &status);
  EXPECT_EQ(count_of(status, MPI_INT), 2);
  EXPECT_EQ(back, (Ints{rank, size + rank, -1}));
  const int value = rank == last ? 256 : 0;
  EXPECT_TRUE(failed_with(MPI_File_write_all(file, &value, 1, MPI_INT, &status), MPI_ERR_CONVERSION));
  EXPECT_OK(MPI_File_iwrite_all(file, &value, 1, MPI_INT, &request));
  EXPECT_TRUE(failed_with(MPI_Wait(&request, &status), MPI_ERR_CONVERSION));
  EXPECT_OK(MPI_File_write_all_begin(file, &value, 1, MPI_INT));
  EXPECT_TRUE(failed_with(MPI_File_write_all_end(file, &value, &status), MPI_ERR_CONVERSION));
  EXPECT_FALSE(was_called_elsewhere);
}

}  // namespace
}  // namespace weft::test
