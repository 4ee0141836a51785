#include "catalog.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace bench {
namespace {

constexpr int kib = 1024;
constexpr int mib = 1024 * kib;

struct Fixed {
  std::string_view name;
  MaybeRow (*make)();
  bool threaded = false;
};

constexpr std::array fixed_rows{
    Fixed{"rate-8", [] { return stream(64, 8); }},
    Fixed{"vector-32k", [] { return strided_ping_pong(4096, 8); }},
    Fixed{"put-8", [] { return put(Memory::allocated, 1); }},
    Fixed{"fadd", [] { return fetch_and_add(Memory::allocated); }},
    Fixed{"put-8-created", [] { return put(Memory::created, 1); }},
    Fixed{"putrate-8-created", [] { return put(Memory::created, 64); }},
    Fixed{"fadd-created", [] { return fetch_and_add(Memory::created); }},
    Fixed{.name = "threads-8", .make = [] { return stream_from_two_threads(64, 8); }, .threaded = true},
};

/// The window is 8 MiB, but from 2 to 64 messages.
MaybeRow windowed_stream(int bytes) { return stream(std::clamp(8 * mib / std::max(bytes, 1), 2, 64), bytes); }

struct Sized {
  std::string_view pattern;
  MaybeRow (*make)(int size);
  Ranks ranks;
  bool counts_messages = false;  ///< Otherwise the size is that of one message, in bytes.
};

constexpr std::array sized_rows{
    Sized{"lat", ping_pong, Ranks::even},
    Sized{"stream", windowed_stream, Ranks::even},
    Sized{"fresh", fresh_ping_pong, Ranks::two},
    Sized{"bcast", broadcast, Ranks::any},
    Sized{"allreduce", allreduce, Ranks::any},
    Sized{"allgather", allgather, Ranks::any},
    Sized{"alltoall", alltoall, Ranks::any},
    Sized{"halo", halo, Ranks::any},
    Sized{.pattern = "deep", .make = reverse_matching, .ranks = Ranks::two, .counts_messages = true},
    Sized{.pattern = "unexpected", .make = unexpected_matching, .ranks = Ranks::two, .counts_messages = true},
};

std::optional<int> parse_size(std::string_view text) {
  const int unit = text.ends_with('m') ? mib : text.ends_with('k') ? kib : 1;
  if (unit != 1) text.remove_suffix(1);
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || number < 0 || number > kib * mib / unit)
    return std::nullopt;
  return number * unit;
}

}  // namespace

std::optional<Definition> find_row(std::string_view name) {
  if (const auto* row = std::ranges::find(fixed_rows, name, &Fixed::name); row != fixed_rows.end()) {
    return Definition{std::string(name), row->make, Ranks::two, row->threaded};
  }
  const std::size_t dash = name.find('-');
  const auto* row = std::ranges::find(sized_rows, name.substr(0, dash), &Sized::pattern);
  const std::optional<int> size = parse_size(name.substr(dash + 1));
  if (row == sized_rows.end() || !size) return std::nullopt;
  if (row->counts_messages ? *size == 0 : *size % sizeof(double) != 0) return std::nullopt;
  return Definition{std::string(name), [row, size = *size] { return row->make(size); }, row->ranks};
}

std::string row_names() {
  std::string names;
  for (const Fixed& row : fixed_rows) (names += ' ') += row.name;
  for (const Sized& row : sized_rows)
    ((names += ' ') += row.pattern) += row.counts_messages ? "-COUNT" : "-BYTES";
  return names;
}

}  // namespace bench
