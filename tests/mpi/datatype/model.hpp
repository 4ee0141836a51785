#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <random>
#include <vector>

// Random datatypes, and what they should mean. It shares no code with the library.
namespace weft::test {

enum class Basic : std::uint8_t { c_char, c_short, c_int, c_double, complex, double_int, short_int, two_int };

/// In the order of the standard ABI's combiners.
enum class Maker : std::uint8_t {
  named,
  dup,
  contiguous,
  vector,
  hvector,
  indexed,
  hindexed,
  indexed_block,
  hindexed_block,
  structure,
  subarray,
  darray,
  resized
};

// The standard ABI's.
inline constexpr int c_order = 12;
inline constexpr int fortran_order = 15;
inline constexpr int distribute_none = 16;
inline constexpr int distribute_block = 17;
inline constexpr int distribute_cyclic = 18;
inline constexpr int default_darg = 19;

/// A constructor and its arguments, laid out as MPI_Type_get_contents gives them.
struct Recipe {
  Maker maker = Maker::named;
  Basic basic = Basic::c_char;
  std::vector<int> integers;
  std::vector<std::intptr_t> addresses;
  std::vector<Recipe> olds;
};

std::ostream& operator<<(std::ostream& stream, const Recipe& recipe);

/// Every basic element, listed.
struct TypeMap {
  struct Entry {
    std::int64_t offset;
    std::int64_t size;
    std::int64_t alignment;  ///< Also the width of its scalars.
    Basic origin;
  };

  std::vector<Entry> entries;
  std::int64_t lower = 0;
  std::int64_t upper = 0;
  bool is_resized = false;

  [[nodiscard]] std::int64_t extent() const { return upper - lower; }
  /// The offset of every byte of a message of `count` elements.
  [[nodiscard]] std::vector<std::int64_t> bytes(int count = 1) const;
};

[[nodiscard]] TypeMap map_of(const Recipe& recipe);

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  /// Both ends included.
  int roll(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  bool one_in(int chances) { return roll(1, chances) == 1; }
  std::vector<std::byte> noise(std::size_t size);

 private:
  std::mt19937 engine_;
};

[[nodiscard]] Recipe random_recipe(Dice& dice, int depth);

/// Random memory that holds a message, with a margin on both sides.
class Memory {
 public:
  Memory(std::vector<std::int64_t> message, Dice& dice);

  [[nodiscard]] std::byte* base() { return all_.data() + origin_; }
  [[nodiscard]] std::size_t size() const { return message_.size(); }
  /// Only then may the message be received.
  [[nodiscard]] bool is_free_of_overlap() const;
  [[nodiscard]] std::vector<std::byte> packed() const;
  void unpack(const std::vector<std::byte>& packed);
  bool operator==(const Memory&) const = default;

 private:
  std::vector<std::int64_t> message_;
  std::int64_t origin_ = 0;
  std::vector<std::byte> all_;
};

}  // namespace weft::test
