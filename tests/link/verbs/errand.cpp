#include "link/verbs/errand.hpp"

namespace weft::link::verbs {
namespace {

using sim::payload;

constexpr std::size_t frames = 12;  // More than the first window.
constexpr std::size_t accesses = 3;
constexpr std::size_t steps = frames + 2 + accesses;
constexpr std::size_t small_body = 3000;

std::size_t size_of_frame(std::size_t number) { return number % 3 == 0 ? 20 : 1000; }

}  // namespace

void Errand::advance(const Side& side, std::uint64_t their_key) {
  using Kind = NativeAccess::Kind;
  Connection& connection = *side.connection;
  const auto take = [&](std::size_t step) {
    if (step < frames) return side.try_send(payload(step, size_of_frame(step)));
    if (step == frames) return connection.send_body(payload(step, 24), body_);
    if (step == frames + 1) return connection.send_body(payload(step, 24), Bytes(body_).first(small_body));
    if (step == frames + 2) return connection.start_native({Kind::put, their_key, 0, large, body_.data()});
    if (step == frames + 3) return connection.start_native({Kind::put, their_key, large, 8, word_.data()});
    return connection.start_native({Kind::get, their_key, 0, fetched_.size(), nullptr, fetched_.data()});
  };
  while (step_ < steps && take(step_)) ++step_;
}

bool Errand::is_done(const Side& side) const {
  return side.heard.size() >= frames + 4 && side.native_outcomes.size() >= accesses;
}

testing::AssertionResult Errand::is_right(const Side& side) const {
  std::vector<Blob> expected;
  expected.reserve(frames + 4);
  for (std::size_t frame = 0; frame < frames; ++frame)
    expected.push_back(payload(frame, size_of_frame(frame)));
  expected.insert(expected.end(), {payload(frames, 24), body_, payload(frames + 1, 24),
                                   Blob(body_.begin(), body_.begin() + small_body)});
  expected.resize(std::min(expected.size(), side.heard.size()));
  if (side.heard != expected) return testing::AssertionFailure() << "what was heard is not what was sent";
  if (!is_done(side)) return testing::AssertionSuccess();
  if (side.native_outcomes != std::vector(accesses, Errc::ok))
    return testing::AssertionFailure() << "an access failed";
  return testing::AssertionResult(fetched_ == WireWriter().put_raw(body_).put_raw(word_).take())
         << "what was got";
}

}  // namespace weft::link::verbs
