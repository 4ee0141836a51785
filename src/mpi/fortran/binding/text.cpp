#include "mpi/fortran/binding/text.hpp"

#include <algorithm>
#include <limits>
#include <string_view>

#include "mpi/fortran/binding/sentinels.hpp"

namespace weft::mpi::fortran {
namespace {

/// What a result starts as. A text that the call gives puts a null among these, or is not made of such bytes.
constexpr std::string_view unwritten = "\1\2\3\4\5\6\7\1";

std::string_view trimmed(const char* first, std::size_t length, Trim trim) noexcept {
  std::string_view text(first, length);
  while (text.ends_with(' ')) text.remove_suffix(1);
  while (trim == Trim::both_ends && text.starts_with(' ')) text.remove_prefix(1);
  return text;
}

}  // namespace

Text::Text(const char* text, std::size_t length, Trim trim) : text_(trimmed(text, length, trim)) {}
Text::~Text() = default;

TextResult::TextResult(char* text, std::size_t length) noexcept : text_(text), length_(length) {
  std::ranges::copy(unwritten, room_.begin());
}

TextResult::~TextResult() {
  if (std::string_view(room_.data(), unwritten.size()) == unwritten) return;
  const std::size_t written = std::string_view(room_.data()).copy(text_, length_);
  std::fill(text_ + written, text_ + length_, ' ');
}

TextLength::TextLength(int* length) noexcept
    : length_(length),
      before_(*length > 0 && *length < std::numeric_limits<int>::max() ? *length + 1 : *length),
      with_null_(before_) {}

TextLength::~TextLength() {
  if (with_null_ != before_) *length_ = with_null_ - 1;
}

TextLists TextLists::commands(const char* first, std::size_t length, int count, bool is_root) {
  std::vector<std::string> all;
  for (int i = 0; is_root && i < count; ++i)
    all.emplace_back(trimmed(first + i * length, length, Trim::both_ends));
  return TextLists({all});
}

TextLists TextLists::arguments(const char* first, std::size_t length, int count, bool is_root) {
  const bool are_given = is_root && first != sentinels.argv_null && first != sentinels.argvs_null;
  std::vector<std::vector<std::string>> rows(are_given ? std::max(count, 0) : 0);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const char* next = first + row * length;; next += rows.size() * length) {
      const std::string_view argument = trimmed(next, length, Trim::both_ends);
      if (argument.empty()) break;
      rows[row].emplace_back(argument);
    }
  }
  return TextLists(std::move(rows));
}

TextLists::TextLists(std::vector<std::vector<std::string>> texts) : texts_(std::move(texts)) {
  for (std::vector<std::string>& row : texts_) {
    std::vector<char*>& pointers = pointers_.emplace_back(row.size() + 1, nullptr);
    std::ranges::transform(row, pointers.begin(), [](std::string& text) { return text.data(); });
    lists_.push_back(pointers.data());
  }
}

}  // namespace weft::mpi::fortran
