#pragma once

#include <initializer_list>
#include <utility>

#include "mpi/harness/harness.hpp"

namespace weft::test {

using Ints = std::vector<int>;

[[nodiscard]] OwnedInfo info_of(std::initializer_list<std::pair<const char*, std::string>> entries);
/// One `element` in every `period`.
[[nodiscard]] OwnedType one_in(int period, MPI_Datatype element);

/// A folder that all ranks share, and a file in it. A case fails if it leaves any other file there.
/// Errors on files are returned, so each call is wrapped in EXPECT_OK or checked.
class Files : public Ranks {
 protected:
  explicit Files(const std::string& parent = testing::TempDir());
  void TearDown() override;

  void open(int mode = MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_Info info = MPI_INFO_NULL);
  /// The ranks' ints alternate.
  void interleave(const char* representation = "native");
  // These are collective, and go round MPI.
  [[nodiscard]] Payload contents() const;
  [[nodiscard]] Ints ints() const;
  void fill(const Payload& bytes) const;

  [[nodiscard]] MPI_Offset position() const;
  [[nodiscard]] MPI_Offset shared_position() const;
  [[nodiscard]] MPI_Offset file_size() const;

  std::string folder;
  std::string path;
  MPI_File file = MPI_FILE_NULL;
  MPI_Status status{};
};

[[nodiscard]] testing::AssertionResult succeeded(int code);
#define EXPECT_OK(call) EXPECT_TRUE(succeeded(call))

}  // namespace weft::test
