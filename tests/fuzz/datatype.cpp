// Datatypes, and data that is serialised by them. A type itself never travels. So each record is the
// arguments of a constructor, whose old type is the one before, and then packed and external32 data for it.

#include "fuzz/harness/fuzzer.hpp"
#include "mpi/common/problem.hpp"
#include "mpi/datatype/constructors.hpp"
#include "mpi/datatype/packing.hpp"

namespace weft::fuzz {
namespace {

using namespace mpi;

enum class Maker : std::uint8_t {
  predefined,
  contiguous,
  vector,
  hvector,
  indexed,
  hindexed,
  structure,
  resized,
  subarray,
  darray,
  count
};

using Arguments = std::array<Count, 8>;

constexpr Count largest_tried = 4 * kib;

Ref<Datatype> make(Maker maker, const Arguments& all, const Datatype& old) {
  constexpr Form form = Form::large_count;
  const auto pair = [&](std::size_t index) { return Numbers(&all[2 * index], 2); };
  const auto basic = [&](std::size_t index) -> Datatype& {
    return Datatype::predefined(static_cast<TypeId>(static_cast<std::uint64_t>(all[index]) % type_id_count));
  };
  const Order order = all[7] % 2 == 0 ? Order::c : Order::fortran;
  const std::array kinds{Count{16} + (all[6] & 3), Count{16} + (all[6] >> 2 & 3)};
  switch (maker) {
    case Maker::predefined:
      return basic(0);
    case Maker::contiguous:
      return contiguous_type(all[0], old, form);
    case Maker::vector:
      return vector_type(all[0], all[1], all[2], old, form);
    case Maker::hvector:
      return hvector_type(all[0], all[1], all[2], old, form);
    case Maker::indexed:
      return indexed_type(pair(0), pair(1), old, form);
    case Maker::hindexed:
      return hindexed_type(pair(0), pair(1), old, form);
    case Maker::structure:
      return struct_type(pair(0), pair(1), std::array<const Datatype*, 2>{&old, &basic(4)}, form);
    case Maker::resized:
      return resized_type(old, all[0], all[1], form);
    case Maker::subarray:
      return subarray_type(pair(0), pair(1), pair(2), order, old, form);
    default:
      return darray_type(4, all[7] >> 1 & 3, pair(0), Numbers(kinds.data(), 2), pair(1), pair(2), order, old,
                         form);
  }
}

// The memory is just what the type says that it touches.
void carry(const Datatype& type, Bytes serialised) {
  if (type.size() > largest_tried || type.true_extent() > largest_tried) return;
  Blob memory(type.true_extent());
  const auto base = std::bit_cast<std::uintptr_t>(memory.data()) - type.true_lower_bound();
  const Data data{std::bit_cast<std::byte*>(base), 1, &type};
  Blob packed(serialised.begin(), serialised.end());
  packed.resize(type.size());
  require(unpack(packed, 0, data) == type.size() && pack(data, packed, 0) == type.size(),
          "all of it is moved");
  const std::size_t half = packed.size() / 2;
  Blob rest(packed.size() - half);
  data.buffer().read(half, rest);
  require(std::ranges::equal(rest, Bytes(packed).subspan(half)), "a copy can start at any byte");
  packed.resize(pack_external_size("external32", 1, type));
  std::ignore = unpack_external("external32", packed, 0, data);
  std::ignore = pack_external("external32", data, packed, 0);
  std::ignore = unpack_external("external32", serialised, 0, data);
}

}  // namespace

std::vector<Input> seeds() {
  const auto call = [](Maker maker, const Arguments& arguments) {
    return Record(maker, WireWriter().put(arguments).put_raw(Blob(32, std::byte{0x3F})).bytes());
  };
  std::vector<Input> all(type_id_count);
  for (Count basic = 0; basic < std::ssize(all); ++basic)
    all[basic] = {call(Maker::predefined, {basic}), call(Maker::contiguous, {2})};
  all.push_back(
      {call(Maker::vector, {3, 2, 4}), call(Maker::resized, {-8, 40}), call(Maker::hvector, {2, 2, -100})});
  all.push_back({call(Maker::indexed, {1, 2, 5, 0}), call(Maker::structure, {1, 2, 0, 64, 5}),
                 call(Maker::hindexed, {1, 0, 8, 16})});
  all.push_back({call(Maker::subarray, {4, 5, 2, 3, 1, 1})});
  all.push_back({call(Maker::darray, {6, 9, 3, 2, 2, 2, 9, 2})});
  return all;
}

void run(const Input& input) {
  Ref<Datatype> type = Datatype::predefined(TypeId::byte);
  for (const Record& record : input) {
    try {
      type = make(record.as<Maker>(), record.value<Arguments>(), *type);
      type->commit();
      carry(*type, Bytes(record.bytes).subspan(std::min(record.bytes.size(), sizeof(Arguments))));
    } catch (const Problem& problem) {
      require(!problem.message.empty(), "a refusal says why");
    }
  }
}

}  // namespace weft::fuzz
