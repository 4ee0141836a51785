#pragma once

#include "mpi/abi/entry/buffers.hpp"
#include "mpi/abi/entry/numbering.hpp"
#include "mpi/io/accesses.hpp"

// The arguments of the calls on files.
namespace weft::mpi::abi {

inline constexpr io::Direction reading = io::Direction::read;
inline constexpr io::Direction writing = io::Direction::write;

[[nodiscard]] inline int our_mode(AccessMode mode) noexcept {
  int ours = 0;
  for (const Choice& choice : family::access_mode) ours |= mode.has(choice.standard) ? choice.ours : 0;
  return ours;
}

/// Nothing for MPI_DISPLACEMENT_CURRENT.
[[nodiscard]] inline std::optional<Count> view_displacement(MPI_Offset disp) noexcept {
  return disp == MPI_DISPLACEMENT_CURRENT ? std::nullopt : std::optional<Count>(disp);
}

inline void close_file(Held<File, MPI_File>& file) {
  std::optional<Problem> failure = failure_of([&] { file->close(); });
  file.release();
  if (!failure) return;
  failure->subject = *file;
  throw std::move(*failure);
}

template <class Length>
using ConversionFunction = int(void*, MPI_Datatype, Length, void*, MPI_Offset, void*);

template <class Length>
[[nodiscard]] io::Conversions conversions(ConversionFunction<Length>* read, ConversionFunction<Length>* write,
                                          MPI_Datarep_extent_function* extent, void* extra_state) {
  const auto handle_of = [](const Datatype& type) {
    return handle_from<MPI_Datatype>(handle_bits(Kind::datatype, &type));
  };
  const auto wrapped = [=](ConversionFunction<Length>* function) -> io::Conversions::Convert {
    if (function == nullptr) return {};
    return [=](const Data& data, Count count, std::byte* in_file, Count position) {
      return function(data.base, handle_of(*data.type), static_cast<Length>(count), in_file, position,
                      extra_state) == MPI_SUCCESS;
    };
  };
  const auto measure = [=](const Datatype& type, Aint& bytes) {
    MPI_Aint answer = 0;
    const int code = extent(handle_of(type), &answer, extra_state);
    bytes = answer;
    return code == MPI_SUCCESS;
  };
  return {wrapped(read), wrapped(write), measure, std::numeric_limits<Length>::max()};
}

namespace from {

[[nodiscard]] inline AccessMode access_mode(Given<int> given) noexcept {
  AccessMode mode;
  for (const Choice& choice : family::access_mode)
    mode.bits |= (given.value & choice.ours) != 0 ? choice.standard : 0;
  if (our_mode(mode) != given.value) mode.bits |= AccessMode::unknown;
  return mode;
}

[[nodiscard]] inline ErrorSubject& file_or_null(Given<MPI_File> file) {
  return file.value == MPI_FILE_NULL ? File::null() : object<File>(file);
}

template <class Void, std::integral N>
[[nodiscard, gnu::noinline]] FileData file_data(Given<Void*> buffer, Given<N> count,
                                                Given<MPI_Datatype> datatype) {
  FileData given;
  given.refusal = failure_of([&] { given.data = data(buffer, count, datatype); });
  return given;
}

}  // namespace from
}  // namespace weft::mpi::abi
