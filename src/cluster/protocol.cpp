#include "cluster/protocol.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <bit>

#include "base/key.hpp"
#include "base/process.hpp"

namespace weft::management {
namespace {

struct Character {
  char32_t code;
  std::size_t size;
};

std::optional<Character> first_character(std::string_view text) noexcept {
  const auto byte = [&](std::size_t index) { return static_cast<std::uint8_t>(text[index]); };
  const auto size = static_cast<std::size_t>(std::countl_one(byte(0)));
  if (size == 0) return Character{byte(0), 1};
  if (size == 1 || size > std::min<std::size_t>(text.size(), 4)) return std::nullopt;
  char32_t code = byte(0) & (0x7FU >> size);
  for (std::size_t next = 1; next < size; ++next) {
    if (std::countl_one(byte(next)) != 1) return std::nullopt;
    code = code << 6 | (byte(next) & 0x3FU);
  }
  constexpr std::array<char32_t, 3> least{0x80, 0x800, 0x10000};
  const bool is_valid = code >= least[size - 2] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
  return is_valid ? std::optional(Character{code, size}) : std::nullopt;
}

// Beyond ASCII, those that end a line or turn the direction of the rest of it.
bool is_control(char32_t code) noexcept {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x61C || code == 0x200E || code == 0x200F ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::uint64_t random_token() { return make_random<std::uint64_t>() | 1; }

Incarnation incarnate() {
  return {random_token(), own_host_name(), static_cast<std::uint32_t>(::getpid()), WEFT_VERSION};
}

std::string_view name_of(Status status) noexcept {
  constexpr std::array names{"HEARTBEAT_CONNECTING", "HEARTBEAT_CONNECTED", "HEARTBEAT_FAILED", "DISABLED",
                             "PRIMARY_MGMTD"};
  const auto index = static_cast<std::size_t>(status);
  return index < names.size() ? names[index] : "UNKNOWN";
}

std::string in_capitals(std::string text) {
  for (char& letter : text) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return text;
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::optional<Character> character = first_character(text);
    const std::string_view bytes = text.substr(0, character ? character->size : 1);
    if (character && !is_control(character->code)) {
      shown += bytes == "\\" ? "\\\\" : bytes;
    } else {
      for (const char byte : bytes) shown += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(byte));
    }
    text.remove_prefix(bytes.size());
  }
  return shown;
}

}  // namespace weft::management
