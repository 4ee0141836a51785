#pragma once

#include <gtest/gtest.h>

#include "sim/cluster.hpp"

namespace weft::fabric {

using Kind = Access::Kind;
using sim::payload;
using sim::Spread;

template <class... Values>
Blob blob_of(const Values&... values) {
  WireWriter out;
  (out.put(values), ...);
  return out.take();
}

/// An access, as a test states it.
struct Ask {
  Kind kind = Kind::put;
  Span target;
  Blob source;
  Operator op = Operator::replace;
  Element element = Element::uint8;
  bool fetches = false;
  bool is_confirmed = true;
  bool is_fenced = false;
  Spread spread = Spread::contiguous;
  std::optional<std::uint64_t> notice;
  std::uint64_t mask = 0;
  std::uint64_t value = 0;
};

[[nodiscard]] Ask put(std::uint64_t offset, Blob data);
[[nodiscard]] Ask get(std::uint64_t offset, std::size_t size);
/// Adds to 64-bit words, and fetches them.
[[nodiscard]] Ask add(std::uint64_t offset, std::uint64_t amount, std::size_t words = 1);
[[nodiscard]] Ask watch(std::uint64_t offset, std::uint64_t value, std::uint64_t mask = UINT64_MAX);
[[nodiscard]] Ask unconfirmed(Ask ask);

/// An access with its own buffers, which are gone as soon as it completes.
struct Posted : Access {
  Posted(const RemoteRegion& of, const Ask& ask);

  int completions = 0;
  sim::Storage from;
  sim::Storage into;
  Blob fetched;
};

struct Exposed {
  [[nodiscard]] std::uint64_t word(std::size_t offset) const { return load<std::uint64_t>(&bytes[offset]); }

  Blob bytes;
  RemoteRegion region;
};

/// Engine 0 owns the memory, and engines 1 and 2 reach it. The test's thread turns them all.
class Arena : Pinned {
 public:
  explicit Arena(const sim::ClusterOptions& options) : cluster(options) {}
  /// Asserts that every access has completed exactly once, if only because its engine has gone.
  ~Arena();

  /// Full of a payload.
  Exposed& expose(std::size_t size, const RegionOptions& options = {});
  Posted& post(int from, const RemoteRegion& region, const Ask& ask);
  Errc finish(const Posted& access);
  /// Posts and finishes, from engines 1 and 2 in turn.
  const Posted& run(const RemoteRegion& region, const Ask& ask);
  Errc flush(int from, const RemoteRegion& region = {});

  /// Turns the engines until `done`, and throws if that takes many seconds.
  void until(FunctionRef<bool()> done);
  /// Turns them, or just one, for long enough that anything under way has arrived.
  void idle(std::optional<int> only = std::nullopt);

  std::deque<Exposed> regions;
  std::deque<Posted> accesses;
  sim::Cluster cluster;

 private:
  int runs_ = 0;
};

/// "shm", "tcp", "mixed" (engine 1 shares memory with the owner and engine 2 does not), or the simulated
/// link: "native", "no_put", "no_get", "no_atomics", "emulated" and "bodies".
[[nodiscard]] sim::ClusterOptions options_for(const std::string& setup, std::uint64_t seed = 1);
[[nodiscard]] std::vector<std::string> every_setup();
[[nodiscard]] std::string setup_name(const testing::TestParamInfo<std::string>& run);

/// Also asserts that the setup's links are the ones in use.
class SetupTest : public testing::TestWithParam<std::string>, public Arena {
 protected:
  SetupTest();

  [[nodiscard]] static bool is_simulated() { return !options_for(GetParam()).links_of; }

  const link::Capabilities can = options_for(GetParam()).can;
};

}  // namespace weft::fabric
