// What the programs have in common that play through a famine. Little of it allocates, so the failures meet
// Weft.
#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>

namespace weft::test {

/// In words: in a ring's slot, in one frame, in several, and pulled.
inline constexpr std::array<std::size_t, 4> message_sizes{1, 500, 20'000, 80'000};
using Words = std::array<std::uint32_t, message_sizes.back()>;

inline void say(int stream, std::string_view text) {
  const std::array line{iovec{const_cast<char*>(text.data()), text.size()},
                        iovec{const_cast<char*>("\n"), 1}};
  std::ignore = ::writev(stream, line.data(), line.size());
}

[[noreturn]] inline void give_up(std::string_view why) {
  say(STDERR_FILENO, why);
  ::_exit(1);
}

inline void require(bool is_right) {
  if (!is_right) give_up("wrong data");
}

inline std::span<std::uint32_t> filled(std::span<std::uint32_t> words, std::uint32_t seed) {
  for (std::uint32_t next = seed << 20; std::uint32_t& word : words) word = ++next;
  return words;
}

inline void require_filled(std::span<const std::uint32_t> words, std::uint32_t seed) {
  for (std::uint32_t next = seed << 20; const std::uint32_t word : words) require(word == ++next);
}

}  // namespace weft::test
