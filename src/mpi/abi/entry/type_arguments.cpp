#include "mpi/abi/entry/type_arguments.hpp"

#include <algorithm>

#include "mpi/abi/entry/handles.hpp"
#include "mpi/abi/entry/numbering.hpp"
#include "mpi/abi/entry/values.hpp"
#include "mpi/common/problem.hpp"

namespace weft::mpi::abi {
namespace {

/// Where the constants are is written beside Contents.
void convert_constants(Combiner combiner, std::span<int> integers) noexcept {
  if (combiner != Combiner::subarray && combiner != Combiner::darray) return;
  integers.back() = our_choice(family::order, integers.back());
  if (combiner == Combiner::subarray) return;
  const auto ndims = static_cast<std::size_t>(integers[2]);
  const std::span<int> tail = integers.last(3 * ndims + 1);
  for (int& distribution : tail.first(ndims)) distribution = our_choice(family::distribution, distribution);
  std::ranges::replace(tail.subspan(ndims, ndims), default_block, MPI_DISTRIBUTE_DFLT_DARG);
}

}  // namespace

void write_contents(const Datatype& type, Form form, std::span<int> integers, std::span<MPI_Aint> addresses,
                    std::span<MPI_Count> large_counts, std::span<MPI_Datatype> datatypes) {
  const Contents& contents =
      contents_of(type, {ssize(integers), ssize(addresses), ssize(large_counts), ssize(datatypes)}, form);
  std::ranges::copy(contents.integers, integers.begin());
  convert_constants(contents.combiner, integers.first(contents.integers.size()));
  std::ranges::copy(contents.addresses, addresses.begin());
  std::ranges::copy(contents.large_counts, large_counts.begin());
  for (std::size_t i = 0; i < contents.types.size(); ++i) {
    from::handle_result<Kind::datatype>(Given{&datatypes[i], "array_of_datatypes"}) = contents.types[i];
  }
}

std::vector<const Datatype*> from::datatype_list(Given<const MPI_Datatype*> first, Count length) {
  std::vector<const Datatype*> types;
  for (const MPI_Datatype handle : array(first, length)) {
    const Object* type = find_object(Kind::datatype, bits_of(handle));
    if (type == nullptr)
      type = &object<Datatype>(Given{handle, element_name(first.name, types.size()).c_str()});
    types.push_back(static_cast<const Datatype*>(type));
  }
  return types;
}

std::vector<int> from::distributions(Given<const int*> first, Count length) {
  std::vector<int> converted;
  for (const int ours : array(first, length)) {
    converted.push_back(
        standard_choice(family::distribution, {ours, element_name(first.name, converted.size()).c_str()}));
  }
  return converted;
}

std::vector<int> from::block_sizes(Given<const int*> first, Count length) {
  const std::span<const int> ours = array(first, length);
  std::vector<int> converted(ours.begin(), ours.end());
  std::ranges::replace(converted, MPI_DISTRIBUTE_DFLT_DARG, default_block);
  return converted;
}

}  // namespace weft::mpi::abi
