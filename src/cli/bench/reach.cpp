#include "cli/bench/reach.hpp"

#include <fmt/core.h>

namespace weft::cli {

using fabric::Access;
using fabric::Buffer;

Reach::Reach(fabric::Engine& engine, fabric::Entry& entry, fabric::PeerId peer,
             const fabric::RemoteRegion& region)
    : engine_(engine), entry_(entry) {
  access_.peer = peer;
  access_.region = region;
  access_.op = fabric::Operator::sum;
  access_.element = fabric::Element::uint64;
  access_.fetches = access_.is_confirmed = true;
}

// Gets read what a put has just written, and the last put is read back, so each checks the other.
Result<Duration> Reach::time(Kind kind, std::size_t size, std::uint64_t rounds, Coverage coverage) {
  outgoing_.resize(size);
  incoming_.resize(size);
  if (kind == Kind::get) put(coverage);
  const Instant start = real_clock().now();
  for (std::uint64_t round = 0; round < rounds && state_; ++round) {
    if (kind == Kind::put) {
      put(coverage);
    } else if (kind == Kind::get) {
      get(coverage);
    } else {
      count(kind == Kind::fetch_add ? Access::Kind::update : Access::Kind::compare_swap);
    }
  }
  const Duration took = real_clock().now() - start;
  if (kind == Kind::put) get(coverage);
  return state_.map([&] { return took; });
}

void Reach::put(Coverage coverage) {
  write_pattern(outgoing_, ++puts_, coverage);
  access_.source = Buffer::of(outgoing_.data(), outgoing_.size());
  finish(Access::Kind::put, {data_offset, outgoing_.size()});
}

void Reach::get(Coverage coverage) {
  write_pattern(incoming_, puts_ + 1, coverage);  // So that a get that brings nothing shows.
  access_.result = Buffer::of(incoming_.data(), incoming_.size());
  finish(Access::Kind::get, {data_offset, incoming_.size()});
  expect(holds_pattern(incoming_, puts_, coverage), "a get after a put");
}

void Reach::count(Access::Kind how) {
  const std::array<std::uint64_t, 2> operands{how == Access::Kind::update ? 1 : counter_ + 1, counter_};
  std::uint64_t before = ~counter_;
  access_.source = Buffer::of(operands.data(), sizeof operands);
  access_.result = Buffer::of(&before, sizeof before);
  finish(how, {0, sizeof before});
  expect(before == counter_++, "an atomic");
}

void Reach::finish(Access::Kind kind, const fabric::Span& target) {
  access_.kind = kind;
  access_.target = target;
  engine_.post(access_);
  engine_.wait(entry_, access_);
  if (access_.outcome == Errc::ok || !state_) return;
  const Error cause = engine_.failure_of(access_.peer);
  state_ = cause.code == Errc::ok ? fail(access_.outcome, "the other rank refused an access to its memory")
                                  : fail(cause.code, "the other rank is lost: " + cause.message);
}

void Reach::expect(bool is_right, const char* access) {
  if (!is_right && state_) state_ = fail(Errc::bad_frame, fmt::format("{} came with wrong data", access));
}

}  // namespace weft::cli
