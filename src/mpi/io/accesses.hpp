#pragma once

#include "mpi/io/file.hpp"
#include "mpi/pt2pt/status.hpp"

// Every way to read and write a file. After a short read or a failure, the status has what was moved.
namespace weft::mpi {

/// A call's buffer, or what is wrong with it. That is raised late, so that other ranks are not left waiting.
struct FileData {
  Data data;
  std::optional<Problem> refusal;
};

/// Where in its view an access starts, and whether it is collective.
struct Placement {
  enum class Origin : std::uint8_t { offset, own_pointer, shared_pointer };

  [[nodiscard]] static constexpr Placement at(Count offset) noexcept {
    return {Origin::offset, false, offset};
  }
  [[nodiscard]] static constexpr Placement own() noexcept { return {Origin::own_pointer}; }
  [[nodiscard]] static constexpr Placement shared() noexcept { return {Origin::shared_pointer}; }
  [[nodiscard]] static constexpr Placement ordered() noexcept { return shared().all(); }
  [[nodiscard]] constexpr Placement all() const noexcept { return {origin, true, offset}; }

  Origin origin;
  bool is_collective = false;
  Count offset = 0;
};

void access_file(File& file, io::Direction direction, Placement place, const FileData& data,
                 StatusOut status);

/// Returns a request, and never waits for another rank's call.
[[nodiscard]] Handle start_file_access(File& file, io::Direction direction, Placement place,
                                       const FileData& data);

// A split collective. The end has the direction and the origin of the beginning.
void begin_file_access(File& file, io::Direction direction, Placement place, const FileData& data);
void end_file_access(File& file, io::Direction direction, Placement place, StatusOut status);

}  // namespace weft::mpi
