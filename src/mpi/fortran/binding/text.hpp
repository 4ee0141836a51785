#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

// Fortran's text has a length and is padded with blanks, where C's ends with a null.
namespace weft::mpi::fortran {

enum class Trim : bool { end, both_ends };

class Text {
 public:
  Text(const char* text, std::size_t length, Trim trim = Trim::end);
  ~Text();
  operator const char*() const noexcept { return text_.c_str(); }

 private:
  std::string text_;
};

/// Fortran's text stays as it was unless the call gives one.
class TextResult {
 public:
  TextResult(char* text, std::size_t length) noexcept;
  TextResult(const TextResult&) = delete;
  ~TextResult();
  operator char*() noexcept { return room_.data(); }

 private:
  char* text_;
  std::size_t length_;
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING + MPI_MAX_INFO_VAL + MPI_MAX_PORT_NAME> room_;
};

/// The room for a text on the way in, and its length on the way out. Only C counts the null.
class TextLength {
 public:
  explicit TextLength(int* length) noexcept;
  TextLength(const TextLength&) = delete;
  ~TextLength();
  operator int*() noexcept { return &with_null_; }

 private:
  int* length_;
  int before_;
  int with_null_;
};

/// The arrays of text that the spawn calls take. They are read only at the root.
class TextLists {
 public:
  [[nodiscard]] static TextLists commands(const char* first, std::size_t length, int count, bool is_root);
  /// Each of `count` programs has a row, which ends at a blank text.
  [[nodiscard]] static TextLists arguments(const char* first, std::size_t length, int count, bool is_root);

  operator char**() noexcept { return lists_.empty() ? MPI_ARGV_NULL : lists_.front(); }
  operator char***() noexcept { return lists_.empty() ? MPI_ARGVS_NULL : lists_.data(); }

 private:
  explicit TextLists(std::vector<std::vector<std::string>> texts);

  std::vector<std::vector<std::string>> texts_;
  std::vector<std::vector<char*>> pointers_;
  std::vector<char**> lists_;
};

}  // namespace weft::mpi::fortran
