#pragma once

#include <atomic>
#include <string_view>

#include "bootstrap/inspection/picture.hpp"

namespace weft::fabric {
class Engine;
}

namespace weft::joining {

/// What a face adds to its engine's account of a rank, for `weft inspect` and the deadlock watch.
struct Vocabulary {
  /// As in bootstrap::Job::track_calls().
  std::string_view call_names;
  const std::atomic<std::uint32_t>* current_call = nullptr;
  /// Puts a portrait into the face's terms, with the engine held. It gets one whose scopes are the engine's
  /// contexts, and whose ranks in a scope are the sources of patterns.
  void (*retell)(bootstrap::Portrait& portrait, bootstrap::Depth depth) = nullptr;
};

/// The engine must be held, and its first `job_size` peers must be the job's ranks.
[[nodiscard]] bootstrap::Portrait portray(fabric::Engine& engine, int rank, int job_size,
                                          const Vocabulary& vocabulary, bootstrap::Depth depth);

}  // namespace weft::joining
