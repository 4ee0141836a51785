// What libFuzzer calls. The first argument that is a folder is the corpus, and gets the seeds.

#include "fuzz/harness/fuzzer.hpp"

#include <sanitizer/common_interface_defs.h>
#include <sodium.h>

#include <filesystem>
#include <fstream>

#include "sim/dice.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace weft::fuzz {
namespace {

using Length = std::uint16_t;

sim::Dice randomness(0);

// This file is not instrumented, so that only the code under test guides the search.
randombytes_implementation repeatable{
    .implementation_name = [] { return "repeatable"; },
    .random = [] { return static_cast<std::uint32_t>(randomness.next()); },
    .buf =
        [](void* bytes, std::size_t size) {
          for (std::byte& byte : MutableBytes(static_cast<std::byte*>(bytes), size))
            byte = static_cast<std::byte>(randomness.next());
        }};

Input parse(const std::uint8_t* data, std::size_t size) {
  Input input;
  for (Bytes rest = std::as_bytes(std::span(data, size)); rest.size() > sizeof(Length);) {
    const Bytes content = rest.subspan(1 + sizeof(Length));
    const std::size_t length = std::min<std::size_t>(load<Length>(&rest[1]), content.size());
    input.emplace_back(rest[0], content.first(length));
    rest = content.subspan(length);
  }
  return input;
}

Blob flatten(const Input& input) {
  WireWriter out;
  for (const Record& record : input)
    out.put(record.code).put(static_cast<Length>(record.bytes.size())).put_raw(record.bytes);
  return out.take();
}

std::size_t write(const Input& input, std::uint8_t* data, std::size_t most) {
  const Blob bytes = flatten(input);
  const std::size_t size = std::min(bytes.size(), most);
  copy_bytes(reinterpret_cast<std::byte*>(data), bytes.data(), size);
  return size;
}

// Lengths and offsets go wrong around powers of two, which libFuzzer's own mutations seldom hit.
void plant_extreme(Blob& bytes, sim::Dice& dice) {
  const std::size_t width = dice.one_of({2, 4, 4, 8, 8});
  if (bytes.size() < width) return;
  const std::uint64_t power = dice.percent(30) ? 0 : std::uint64_t{1} << dice.below(8 * width);
  const std::uint64_t value = power - dice.one_of({0, 0, 1, 1, 8});
  const std::size_t offset = dice.below(bytes.size() - width + 1);
  std::memcpy(&bytes[dice.percent(70) ? offset / width * width : offset], &value, width);
}

// Nor do they often turn a message into one of another kind, which is a small number near its start.
void plant_kind(Blob& bytes, sim::Dice& dice) {
  const std::size_t reach = std::min<std::size_t>(bytes.size(), dice.one_of({1, 4, 32}));
  bytes[dice.below(reach)] = static_cast<std::byte>(dice.below(dice.one_of({4, 10, 32})));
}

void mutate_bytes(Blob& bytes, sim::Dice& dice) {
  const std::size_t size = bytes.size();
  bytes.resize(std::min<std::size_t>(size + (size == 0 || dice.percent(50) ? 64 : 0), UINT16_MAX));
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
}

void mutate(Input& input, sim::Dice& dice) {
  if (input.empty()) input.emplace_back(0);
  const auto any = [&] { return input.begin() + static_cast<std::ptrdiff_t>(dice.below(input.size())); };
  const auto record = any();
  const std::uint64_t choice = dice.below(20);
  if (choice < 9 || (choice < 12 && record->bytes.empty())) {
    mutate_bytes(record->bytes, dice);
  } else if (choice < 12) {
    plant_kind(record->bytes, dice);
  } else if (choice < 15) {
    plant_extreme(record->bytes, dice);
  } else if (choice < 16) {
    record->code = dice.next();
  } else if (choice < 17) {
    input.insert(any() + 1, Record(*record));
  } else if (choice < 18) {
    std::iter_swap(record, any());
  } else {
    input.erase(record);
  }
}

void write_seeds(const std::filesystem::path& corpus) {
  int number = 0;
  for (const Input& seed : seeds()) {
    const Blob bytes = flatten(seed);
    std::ofstream(corpus / ("seed-" + std::to_string(number++)), std::ios::binary)
        .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  }
}

}  // namespace

void require(bool is_kept, const char* rule) noexcept {
  if (is_kept) return;
  __sanitizer_report_error_summary(rule);  // Standard error may be closed.
  std::abort();
}

void touch(Bytes bytes) noexcept {
  static std::array<std::byte, 16 * kib> sink;
  for (std::size_t done = 0; done < bytes.size(); done += sink.size())
    std::memcpy(sink.data(), &bytes[done], std::min(sink.size(), bytes.size() - done));
  asm volatile("" : : "r"(sink.data()) : "memory");
}

void rewind_randomness() noexcept { randomness = sim::Dice(0); }

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  randombytes_set_implementation(&repeatable);
  for (const char* argument : std::span(*arguments, *count)) {
    if (!std::filesystem::is_directory(argument)) continue;
    write_seeds(argument);
    break;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  rewind_randomness();
  if (const Input input = parse(data, size); !input.empty()) run(input);
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  sim::Dice dice(seed);
  Input input = parse(data, size);
  mutate(input, dice);
  return write(input, data, most);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* data, std::size_t size,
                                                 const std::uint8_t* other_data, std::size_t other_size,
                                                 std::uint8_t* out, std::size_t most, unsigned seed) {
  sim::Dice dice(seed);
  Input input = parse(data, size);
  const Input other = parse(other_data, other_size);
  if (input.empty() || other.empty()) return 0;
  const auto rest = std::span(other).subspan(dice.below(other.size()));
  const auto piece = rest.first(std::min<std::size_t>(rest.size(), 1 + dice.below(4)));
  input.insert(input.begin() + 1 + static_cast<std::ptrdiff_t>(dice.below(input.size())), piece.begin(),
               piece.end());
  return write(input, out, most);
}

}  // namespace weft::fuzz
// NOLINTEND(readability-identifier-naming)
