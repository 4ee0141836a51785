#include "fabric/remote/arena.hpp"

namespace weft::fabric {

using namespace std::chrono_literals;

Ask put(std::uint64_t offset, Blob data) {
  return {.target = {offset, data.size()}, .source = std::move(data)};
}

Ask get(std::uint64_t offset, std::size_t size) { return {.kind = Kind::get, .target = {offset, size}}; }

Ask add(std::uint64_t offset, std::uint64_t amount, std::size_t words) {
  Blob amounts(words * sizeof amount);
  for (std::size_t at = 0; at < amounts.size(); at += sizeof amount) store(&amounts[at], amount);
  return {Kind::update, {offset, amounts.size()}, std::move(amounts), Operator::sum, Element::uint64, true};
}

Ask watch(std::uint64_t offset, std::uint64_t value, std::uint64_t mask) {
  return {.kind = Kind::watch, .target = {offset, sizeof value}, .mask = mask, .value = value};
}

Ask unconfirmed(Ask ask) {
  ask.is_confirmed = ask.fetches = false;
  return ask;
}

Posted::Posted(const RemoteRegion& of, const Ask& ask)
    : Access{},
      from(ask.source, ask.spread),
      into(Blob(ask.kind == Kind::get || ask.kind == Kind::compare_swap || ask.fetches ? ask.target.size()
                                                                                       : 0),
           ask.spread) {
  kind = ask.kind;
  op = ask.op;
  element = ask.element;
  fetches = ask.fetches;
  is_confirmed = ask.is_confirmed;
  is_fenced = ask.is_fenced;
  peer = sim::Cluster::peer(0);
  region = of;
  target = ask.target;
  source = from.buffer();
  result = into.buffer();
  notice = ask.notice;
  mask = ask.mask;
  value = ask.value;
  on_done = [](Operation& operation) {
    auto& self = static_cast<Posted&>(operation);
    ++self.completions;
    self.fetched = self.into.content();
    self.from.release();
    self.into.release();
  };
}

Arena::~Arena() {
  for (int index = 0; index < cluster.size(); ++index) cluster.kill(index);
  EXPECT_EQ(std::ranges::count(accesses, 1, &Posted::completions), accesses.size());
}

Exposed& Arena::expose(std::size_t size, const RegionOptions& options) {
  Exposed& exposed = regions.emplace_back();
  exposed.bytes = payload(0, size);
  exposed.region = cluster[0].expose(exposed.bytes, options).value();
  return exposed;
}

Posted& Arena::post(int from, const RemoteRegion& region, const Ask& ask) {
  Posted& access = accesses.emplace_back(region, ask);
  cluster[from].post(access);
  return access;
}

Errc Arena::finish(const Posted& access) {
  until([&] { return access.completions != 0; });
  return access.outcome;
}

const Posted& Arena::run(const RemoteRegion& region, const Ask& ask) {
  const Posted& access = post(1 + runs_++ % 2, region, ask);
  finish(access);
  return access;
}

Errc Arena::flush(int from, const RemoteRegion& region) {
  return finish(post(from, region, {.kind = Kind::flush}));
}

void Arena::until(FunctionRef<bool()> done) {
  for (const Instant deadline = real_clock().now() + 40s; !done(); cluster.step()) {
    if (real_clock().now() > deadline) throw std::runtime_error("what the test waits for does not happen");
  }
}

void Arena::idle(std::optional<int> only) {
  for (int round = 0; round < 300; ++round) cluster.turn(only.value_or(round % cluster.size()));
}

sim::ClusterOptions options_for(const std::string& setup, std::uint64_t seed) {
  sim::ClusterOptions options{.engines = 3, .seed = seed, .weather = {.refusal_percent = 10}};
  options.can.max_frame = 3000;
  if (setup == "shm" || setup == "tcp" || setup == "mixed") {
    options.links_of = [setup](int index) {
      return allowed_links({.links = {setup == "tcp" ? "tcp" : "shm", "tcp"},
                            .pretend_host = setup == "mixed" && index == 2 ? "far" : ""});
    };
  } else if (setup == "bodies") {
    options.can.max_body = 50'000;
    options.can.loose_bodies = true;
  } else if (setup != "emulated") {
    options.can.native_put = setup != "no_put";
    options.can.native_get = setup != "no_get";
    options.can.native_atomics = setup != "no_atomics";
  }
  return options;
}

std::vector<std::string> every_setup() {
  return {"shm", "tcp", "mixed", "native", "no_put", "no_get", "no_atomics", "emulated", "bodies"};
}

std::string setup_name(const testing::TestParamInfo<std::string>& run) { return run.param; }

SetupTest::SetupTest() : Arena(options_for(GetParam())) {
  for (const int from : {1, 2}) {
    EXPECT_EQ(flush(from), Errc::ok);
    const std::string real = GetParam() != "mixed" ? GetParam() : from == 1 ? "shm" : "tcp";
    EXPECT_EQ(cluster[from].link_to(sim::Cluster::peer(0)), is_simulated() ? "sim" : real);
  }
  idle();
}

}  // namespace weft::fabric
