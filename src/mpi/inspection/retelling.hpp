#pragma once

#include <cstdint>

namespace weft::bootstrap {
struct Portrait;
enum class Depth : std::uint8_t;
}  // namespace weft::bootstrap

// MPI's part in `weft inspect` and the deadlock watch. All of it needs the engine held.
namespace weft::mpi {

class Window;

/// Turns the engine's contexts into communicators and windows. See joining::Vocabulary.
void retell(bootstrap::Portrait& portrait, bootstrap::Depth depth);

void note_open(Window& window);
void note_closed(const Window& window) noexcept;

}  // namespace weft::mpi
