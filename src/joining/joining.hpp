#pragma once

#include "bootstrap/job.hpp"
#include "fabric/engine.hpp"
#include "joining/portrayal.hpp"

// How a process gets its engine, and how the ranks of a job become that engine's peers. Every face does it
// so.
namespace weft::joining {

[[nodiscard]] fabric::EngineOptions options_for(const bootstrap::Place& place, const Settings& settings);

/// Warns of the settings that have no effect, and of the links that cannot be made.
[[nodiscard]] Result<std::unique_ptr<fabric::Engine>> make_engine(const fabric::EngineOptions& options,
                                                                  const Settings& settings);

/// Every rank calls this once, on an engine with no peers and no helper yet. Rank r becomes peer r, and the
/// engine hears of the ranks' deaths, and answers `weft inspect`, from then on. `face` is what all must have
/// joined through, such as "MPI". Returns each rank's `greeting`.
[[nodiscard]] Result<std::vector<Blob>> meet(bootstrap::Job& job, fabric::Engine& engine,
                                             std::string_view face, Bytes greeting = {},
                                             const Vocabulary& vocabulary = {});

}  // namespace weft::joining
