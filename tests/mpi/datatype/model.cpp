#include "mpi/datatype/model.hpp"

#include <algorithm>
#include <ostream>
#include <tuple>

namespace weft::test {
namespace {

TypeMap map_of(Basic basic) {
  const auto single = [&](std::int64_t size) { return TypeMap{{{0, size, size, basic}}, 0, size}; };
  switch (basic) {
    case Basic::c_char:
      return single(1);
    case Basic::c_short:
      return single(2);
    case Basic::c_int:
      return single(4);
    case Basic::c_double:
      return single(8);
    case Basic::complex:
      return {{{0, 16, 8, basic}}, 0, 16};
    case Basic::double_int:
      return {{{0, 8, 8, basic}, {8, 4, 4, basic}}, 0, 16};
    case Basic::short_int:
      return {{{0, 2, 2, basic}, {4, 4, 4, basic}}, 0, 8};
    default:
      return {{{0, 4, 4, basic}, {4, 4, 4, basic}}, 0, 8};
  }
}

class Builder {
 public:
  void place(const TypeMap& old, std::int64_t start, std::int64_t length) {
    for (std::int64_t index = 0; index < length; ++index) {
      const std::int64_t at = start + index * old.extent();
      for (TypeMap::Entry entry : old.entries) {
        entry.offset += at;
        map_.entries.push_back(entry);
      }
      (old.is_resized ? marked_ : unmarked_).emplace_back(at + old.lower, at + old.upper);
    }
  }

  TypeMap finish() {
    map_.is_resized = !marked_.empty();
    const auto& bounds = map_.is_resized ? marked_ : unmarked_;
    if (!bounds.empty()) std::tie(map_.lower, map_.upper) = bounds.front();
    for (const auto& [lower, upper] : bounds) {
      map_.lower = std::min(map_.lower, lower);
      map_.upper = std::max(map_.upper, upper);
    }
    for (const TypeMap::Entry& entry : map_.entries) {
      while (!map_.is_resized && map_.extent() % entry.alignment != 0) ++map_.upper;
    }
    return map_;
  }

  TypeMap resize(std::int64_t lower, std::int64_t extent) {
    return {map_.entries, lower, lower + extent, true};
  }

 private:
  TypeMap map_;
  std::vector<std::pair<std::int64_t, std::int64_t>> marked_;
  std::vector<std::pair<std::int64_t, std::int64_t>> unmarked_;
};

/// Asks of every element of an array whether it is chosen.
template <class Chosen>
TypeMap select(const TypeMap& old, int dimensions, const int* sizes, int order, Chosen is_chosen) {
  int total = 1;
  for (int dimension = 0; dimension < dimensions; ++dimension) total *= sizes[dimension];
  Builder builder;
  for (int element = 0; element < total; ++element) {
    bool is_in = true;
    for (int step = 0, rest = element; step < dimensions; ++step) {
      const int dimension = order == fortran_order ? step : dimensions - 1 - step;
      is_in = is_in && is_chosen(dimension, rest % sizes[dimension]);
      rest /= sizes[dimension];
    }
    if (is_in) builder.place(old, element * old.extent(), 1);
  }
  return builder.resize(0, total * old.extent());
}

TypeMap subarray(const std::vector<int>& given, const TypeMap& old) {
  const int n = given[0];
  return select(old, n, &given[1], given.back(), [&](int dimension, int index) {
    const int start = given[1 + 2 * n + dimension];
    return index >= start && index < start + given[1 + n + dimension];
  });
}

TypeMap darray(const std::vector<int>& given, const TypeMap& old) {
  const int n = given[2];
  const int* grid = &given[3 + 3 * n];
  return select(old, n, &given[3], given.back(), [&](int dimension, int index) {
    const int distribution = given[3 + n + dimension];
    if (distribution == distribute_none) return true;
    int block = given[3 + 2 * n + dimension];
    if (block == default_darg) {
      block = distribution == distribute_cyclic
                  ? 1
                  : (given[3 + dimension] + grid[dimension] - 1) / grid[dimension];
    }
    int place = given[1];
    for (int later = n - 1; later > dimension; --later) place /= grid[later];
    return index / block % grid[dimension] == place % grid[dimension];
  });
}

int random_length(Dice& dice) { return dice.one_in(12) ? 0 : dice.roll(1, dice.one_in(6) ? 9 : 3); }

/// Mostly ascending and apart, often touching or evenly spaced, and sometimes anywhere.
void add_blocks(Recipe& recipe, Dice& dice) {
  const Maker maker = recipe.maker;
  const bool has_one_length = maker == Maker::indexed_block || maker == Maker::hindexed_block;
  const bool is_in_bytes = maker != Maker::indexed && maker != Maker::indexed_block;
  const int count = maker == Maker::structure ? static_cast<int>(recipe.olds.size())
                                              : dice.roll(0, dice.one_in(4) ? 24 : 4);
  recipe.integers = {count};
  for (int index = 0; index < (has_one_length ? 1 : count); ++index)
    recipe.integers.push_back(random_length(dice));
  const bool is_wild = dice.one_in(5);
  const int usual_gap = dice.roll(0, 2);
  std::int64_t next = dice.roll(-3, 3);
  for (int index = 0; index < count; ++index) {
    const std::int64_t unit =
        is_in_bytes ? map_of(recipe.olds[maker == Maker::structure ? index : 0]).extent() : 1;
    if (is_wild) next = dice.roll(-20, 20) * unit;
    if (is_in_bytes) {
      recipe.addresses.push_back(next);
    } else {
      recipe.integers.push_back(static_cast<int>(next));
    }
    next += recipe.integers[has_one_length ? 1 : 1 + index] * unit +
            (dice.one_in(3) ? dice.roll(0, 5) : usual_gap);
  }
}

void add_subarray(Recipe& recipe, Dice& dice) {
  const int n = dice.roll(1, 3);
  std::vector<int>& given = recipe.integers;
  given.assign(2 + 3 * n, n);
  for (int dimension = 0; dimension < n; ++dimension) {
    const int size = given[1 + dimension] = dice.roll(1, 5);
    const int length = given[1 + n + dimension] = dice.one_in(20) ? 0 : dice.roll(1, size);
    given[1 + 2 * n + dimension] = dice.roll(0, size - length);
  }
  given.back() = dice.one_in(2) ? c_order : fortran_order;
}

void add_darray(Recipe& recipe, Dice& dice) {
  const int n = dice.roll(1, 3);
  std::vector<int>& given = recipe.integers;
  given.assign(4 + 4 * n, n);
  given[0] = 1;
  for (int dimension = 0; dimension < n; ++dimension) {
    const int size = given[3 + dimension] = dice.roll(1, 17 / n);
    const int distribution = given[3 + n + dimension] = dice.roll(distribute_none, distribute_cyclic);
    const int processes = given[3 + 3 * n + dimension] =
        distribution == distribute_none ? 1 : dice.roll(1, 3);
    const int least = distribution == distribute_block ? (size + processes - 1) / processes : 1;
    given[3 + 2 * n + dimension] = dice.one_in(2) ? default_darg : least + dice.roll(0, 3);
    given[0] *= processes;
  }
  given[1] = dice.roll(0, given[0] - 1);
  given.back() = dice.one_in(2) ? c_order : fortran_order;
}

void add_arguments(Recipe& recipe, Dice& dice) {
  const TypeMap old = map_of(recipe.olds.front());
  const int count = dice.one_in(8) ? dice.roll(0, 70) : random_length(dice);
  const int length = random_length(dice);
  const int stride = (length + dice.roll(dice.one_in(6) ? -2 : 0, 2)) * (dice.one_in(4) ? -1 : 1);
  switch (recipe.maker) {
    case Maker::dup:
      break;
    case Maker::contiguous:
      recipe.integers = {count};
      break;
    case Maker::vector:
      recipe.integers = {count, length, stride};
      break;
    case Maker::hvector:
      recipe.integers = {count, length};
      recipe.addresses = {stride * old.extent() + (dice.one_in(2) ? 0 : dice.roll(0, 9))};
      break;
    case Maker::subarray:
      return add_subarray(recipe, dice);
    case Maker::darray:
      return add_darray(recipe, dice);
    case Maker::resized:
      recipe.addresses = {dice.roll(-9, 9),
                          dice.one_in(3) ? dice.roll(-20, 20) : old.extent() + dice.roll(0, 9)};
      break;
    default:
      return add_blocks(recipe, dice);
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Recipe& recipe) {
  if (recipe.maker == Maker::named) return stream << "basic" << static_cast<int>(recipe.basic);
  stream << "maker" << static_cast<int>(recipe.maker) << '(';
  for (const int integer : recipe.integers) stream << integer << ' ';
  for (const std::intptr_t address : recipe.addresses) stream << '@' << address << ' ';
  for (const Recipe& old : recipe.olds) stream << old << ' ';
  return stream << ')';
}

std::vector<std::int64_t> TypeMap::bytes(int count) const {
  std::vector<std::int64_t> offsets;
  for (int index = 0; index < count; ++index) {
    for (const Entry& entry : entries) {
      for (int byte = 0; byte < entry.size; ++byte) offsets.push_back(index * extent() + entry.offset + byte);
    }
  }
  return offsets;
}

TypeMap map_of(const Recipe& recipe) {
  if (recipe.maker == Maker::named) return map_of(recipe.basic);
  TypeMap old = map_of(recipe.olds.front());
  const std::vector<int>& given = recipe.integers;
  const std::vector<std::intptr_t>& addresses = recipe.addresses;
  if (recipe.maker == Maker::dup) return old;
  if (recipe.maker == Maker::resized) return {old.entries, addresses[0], addresses[0] + addresses[1], true};
  if (recipe.maker == Maker::subarray) return subarray(given, old);
  if (recipe.maker == Maker::darray) return darray(given, old);
  Builder builder;
  const int count = given[0];
  for (int i = 0; i < count; ++i) {
    switch (recipe.maker) {
      case Maker::contiguous:
        builder.place(old, i * old.extent(), 1);
        break;
      case Maker::vector:
        builder.place(old, old.extent() * i * given[2], given[1]);
        break;
      case Maker::hvector:
        builder.place(old, i * addresses[0], given[1]);
        break;
      case Maker::indexed:
        builder.place(old, given[1 + count + i] * old.extent(), given[1 + i]);
        break;
      case Maker::hindexed:
        builder.place(old, addresses[i], given[1 + i]);
        break;
      case Maker::indexed_block:
        builder.place(old, given[2 + i] * old.extent(), given[1]);
        break;
      case Maker::hindexed_block:
        builder.place(old, addresses[i], given[1]);
        break;
      default:
        builder.place(map_of(recipe.olds[i]), addresses[i], given[1 + i]);
    }
  }
  return builder.finish();
}

std::vector<std::byte> Dice::noise(std::size_t size) {
  std::vector<std::byte> bytes(size);
  std::uint64_t state = engine_();
  for (std::byte& byte : bytes) {
    state = state * 6364136223846793005U + 1;
    byte = static_cast<std::byte>(state >> 56);
  }
  return bytes;
}

Recipe random_recipe(Dice& dice, int depth) {
  if (depth == 0) return {.basic = static_cast<Basic>(dice.roll(0, static_cast<int>(Basic::two_int)))};
  while (true) {
    Recipe recipe{static_cast<Maker>(dice.roll(1, static_cast<int>(Maker::resized)))};
    recipe.olds.push_back(random_recipe(dice, depth - 1));
    for (int more = recipe.maker == Maker::structure ? dice.roll(0, 4) : 0; more > 0; --more) {
      recipe.olds.push_back(random_recipe(dice, dice.roll(0, depth - 1)));
    }
    add_arguments(recipe, dice);
    const TypeMap map = map_of(recipe);
    if (map.entries.size() <= 500 && std::abs(map.extent()) <= 20'000) return recipe;
  }
}

Memory::Memory(std::vector<std::int64_t> message, Dice& dice) : message_(std::move(message)) {
  constexpr std::int64_t margin = 64;
  std::int64_t highest = 0;
  for (const std::int64_t offset : message_) {
    origin_ = std::max(origin_, -offset);
    highest = std::max(highest, offset);
  }
  origin_ += margin;
  all_ = dice.noise(origin_ + highest + margin);
}

bool Memory::is_free_of_overlap() const {
  std::vector<int> uses(all_.size());
  return std::ranges::all_of(message_, [&](std::int64_t offset) { return uses[origin_ + offset]++ == 0; });
}

std::vector<std::byte> Memory::packed() const {
  std::vector<std::byte> bytes;
  bytes.reserve(message_.size());
  for (const std::int64_t offset : message_) bytes.push_back(all_[origin_ + offset]);
  return bytes;
}

void Memory::unpack(const std::vector<std::byte>& packed) {
  for (std::size_t index = 0; index < packed.size(); ++index) all_[origin_ + message_[index]] = packed[index];
}

}  // namespace weft::test
