#pragma once

#include "mpi/io/file.hpp"

namespace weft::mpi::io {

/// One read or write whose place in the file is known. It keeps alive all that it needs, except the
/// program's memory. With an empty range, it is a rank's way to take part in a collective with nothing.
struct Transfer {
  /// With a communicator it is collective, and fails on all ranks if one does or has a `refusal`.
  [[nodiscard]] Outcome perform(Comm* comm) const;

  Direction direction;
  Ref<File> file;
  File::Setting setting;
  Data data;
  Ref<const Datatype> type;
  Range range;
  /// What is wrong with the call.
  std::optional<Problem> refusal;
  /// Without offsets, only time can put the ranks' data in order.
  bool takes_turns = false;
};

/// It is collective. Afterwards every rank's outcome has a failure if one had.
void share_failure(Outcome& own, Comm& comm);

}  // namespace weft::mpi::io
