// An engine's frames, for messages and for remote memory. The first record chooses the link's capabilities.
// Each later one is a frame from the peer, or something that the engine's own user does meanwhile.

#include "fabric/engine.hpp"

#include "fuzz/harness/puppets.hpp"
#include "sim/message.hpp"
#include "sim/network.hpp"

namespace weft::fuzz {
namespace {

using fabric::Access;

enum class Step : std::uint8_t { frame, body, turn, send, receive, access, cancel, withdraw, close, count };

constexpr std::array link_kinds{
    link::Capabilities{.max_frame = 64, .eager_limit = 100, .eager_credit = 400},
    link::Capabilities{
        .max_frame = 256, .max_body = 40'000, .eager_limit = 600, .eager_credit = 2000, .loose_bodies = true},
    link::Capabilities{.max_frame = 600,
                       .eager_limit = 600,
                       .eager_credit = 2000,
                       .direct_copy = true,
                       .shares_memory = true}};

struct MessagePlan {
  std::uint16_t size;
  std::uint8_t tag;
  std::uint8_t is_scattered;
  std::uint16_t is_special;  ///< A synchronous send, or a receive of anything.
};

struct AccessPlan {
  Access::Kind kind;
  std::uint8_t region;
  std::uint16_t length;
  fabric::Operator op;
  fabric::Element element;
  std::uint8_t fetches;
  std::uint8_t is_confirmed;
  std::uint8_t has_notice;
  std::uint8_t more_blocks;
};

struct PostedAccess : Access {
  Blob memory;
  int completions = 0;
};

constexpr std::size_t region_size = 2 * kib;
// Its offsets are addresses, so it must be where it was when the seeds were made.
std::array<std::byte, region_size> sparse_memory;

class Player {
 public:
  Player(std::uint8_t link_kind, link::EngineId self, link::EngineId other) {
    const auto make = [&](const link::Context& context) -> Result<std::unique_ptr<link::Link>> {
      auto link = std::make_unique<PuppetLink>(context, link_kinds[link_kind % link_kinds.size()]);
      link_ = link.get();
      return link;
    };
    engine_ = fabric::Engine::create({.links = {{"puppet", make}}, .clock = &clock_, .id = self}).value();
    engine_->add_peer(fabric::Address(other));
    wire = &link_->connect(other, false);

    rewind_randomness();  // So the regions of both players have the same keys.
    sparse_memory = {};
    for (const fabric::RegionOptions& options :
         std::initializer_list<fabric::RegionOptions>{{.is_watchable = true},
                                                      {.guard = &guard_},
                                                      {.is_writable = false},
                                                      {.is_readable = false, .key = fabric::RegionKey{7}}})
      regions_.push_back(engine_->expose(memories_.emplace_back(region_size), options).value());
    regions_.push_back(engine_->expose({}, {.is_sparse = true}).value());
    for (const std::size_t start : {0, 512, 1536})
      std::ignore = engine_->attach(regions_.back().key, MutableBytes(sparse_memory).subspan(start, 512));
  }

  ~Player() {
    engine_.reset();
    const auto is_once = [](const auto& operation) { return operation.completions == 1; };
    require(std::ranges::all_of(sends_, is_once) && std::ranges::all_of(receives_, is_once) &&
                std::ranges::all_of(accesses_, is_once),
            "every operation completes exactly once");
  }

  void take(const Record& record) {
    fabric::Entry entry = engine_->enter();
    act(record);
    engine_->progress(entry);
    if (is_closing_) std::ignore = engine_->try_close();
  }

  PuppetConnection* wire;

 private:
  void act(const Record& record) {
    switch (record.as<Step>()) {
      case Step::frame:
        return wire->hear(record.bytes);
      case Step::body:
        return wire->hear_body(Bytes(record.bytes).subspan(std::min<std::size_t>(record.bytes.size(), 8)),
                               record.value<std::uint16_t>());
      case Step::turn:
        wire->land();
        wire->take_sent();
        return;
      case Step::send:
        return send(record.value<MessagePlan>());
      case Step::receive:
        return receive(record.value<MessagePlan>());
      case Step::access:
        return access(record.value<AccessPlan>());
      case Step::cancel:
        if (!sends_.empty()) engine_->cancel(sends_.back());
        if (!receives_.empty()) engine_->cancel(receives_.back());
        return;
      case Step::withdraw:
        if (const std::size_t index = record.value<std::uint8_t>() % memories_.size();
            engine_->withdraw(regions_[index].key))
          memories_[index] = Blob();
        return;
      default:
        is_closing_ = true;
    }
  }

  static sim::Spread spread_of(const MessagePlan& plan) {
    return plan.is_scattered != 0 ? sim::Spread::scattered : sim::Spread::contiguous;
  }

  void send(const MessagePlan& plan) {
    sim::Sent& sent = sends_.emplace_back(0, plan.size, spread_of(plan));
    sent.envelope = {0, plan.tag, fabric::stamped_source};
    sent.peer = fabric::PeerId{0};
    if (plan.is_special != 0) sent.mode = fabric::SendMode::synchronous;
    engine_->post(sent);
  }

  void receive(const MessagePlan& plan) {
    sim::Received& received = receives_.emplace_back(plan.size, spread_of(plan));
    received.pattern = {0, plan.tag, plan.is_special != 0 ? UINT64_MAX : 0, fabric::any_source};
    engine_->post(received);
  }

  void access(const AccessPlan& plan) {
    PostedAccess& access = accesses_.emplace_back();
    access.kind = static_cast<Access::Kind>(static_cast<int>(plan.kind) % 6);
    access.op = plan.op;
    access.element = plan.element;
    access.fetches = plan.fetches != 0;
    access.is_confirmed = plan.is_confirmed != 0;
    if (plan.has_notice != 0) access.notice = 1;
    access.peer = fabric::PeerId{0};
    access.region = regions_[plan.region % regions_.size()];
    const bool is_sparse = access.region.key == regions_.back().key;
    const std::uint64_t length = plan.length % region_size;
    access.target = {is_sparse ? std::bit_cast<std::uint64_t>(sparse_memory.data()) : 0, length,
                     static_cast<std::int64_t>(2 * length), plan.more_blocks % 8 + 1U};
    access.mask = access.value = plan.fetches;
    access.memory.assign(2 * access.target.size(), std::byte{1});
    access.source = fabric::Buffer::of(access.memory.data(), access.memory.size());
    access.result = fabric::Buffer::of(access.source.base + access.target.size(), access.target.size());
    access.on_done = [](fabric::Operation& operation) {
      auto& self = static_cast<PostedAccess&>(operation);
      ++self.completions;
      self.memory = Blob();
    };
    engine_->post(access);
  }

  sim::FakeClock clock_;
  SharedLock guard_;
  std::deque<Blob> memories_;
  std::vector<fabric::RemoteRegion> regions_;
  std::deque<sim::Sent> sends_;
  std::deque<sim::Received> receives_;
  std::deque<PostedAccess> accesses_;
  PuppetLink* link_ = nullptr;
  std::unique_ptr<fabric::Engine> engine_;
  bool is_closing_ = false;
};

constexpr link::EngineId us{1};
constexpr link::EngineId them{2};

Record record_of(const PuppetConnection::Item& item) {
  if (item.body.empty()) return {Step::frame, item.frame};
  return {Step::body, WireWriter().put<std::uint64_t>(item.body.size()).put_raw(item.frame).bytes()};
}

// Two engines both do what the script says. The input is what one of them went through.
Input converse(std::uint8_t link_kind, const Input& script) {
  Player one(link_kind, us, them);
  Player other(link_kind, them, us);
  Input input{link_kind};
  for (const Record& step : script) {
    one.take(input.emplace_back(step));
    other.take(step);
    for (int quiet_rounds = 0; quiet_rounds < 2;) {
      const auto ours = one.wire->take_sent();
      const auto theirs = other.wire->take_sent();
      quiet_rounds = ours.empty() && theirs.empty() ? quiet_rounds + 1 : 0;
      one.take(input.emplace_back(Step::turn));
      other.take(Step::turn);
      for (const auto& item : ours) other.take(record_of(item));
      for (const auto& item : theirs) one.take(input.emplace_back(record_of(item)));
    }
    input.pop_back();
  }
  return input;
}

std::vector<Input> scripts(std::uint8_t link_kind) {
  std::vector<Input> all;
  const std::uint16_t longest = link_kind == 0 ? 500 : 17'000;
  for (const MessagePlan& plan : std::initializer_list<MessagePlan>{
           {8, 1}, {90, 2, 1}, {500, 3}, {8, 4, 0, 1}, {700, 5, 1}, {longest, 6}}) {
    const Record send(Step::send, bytes_of(plan));
    const Record receive(Step::receive, bytes_of(plan));
    all.insert(all.end(),
               {{send, receive, Step::close}, {receive, send}, {send, Step::cancel, send, Step::close}});
  }
  using Kind = Access::Kind;
  using fabric::Element;
  using fabric::Operator;
  const Record flush(Step::access, bytes_of(AccessPlan{Kind::flush}));
  for (AccessPlan plan : std::initializer_list<AccessPlan>{
           {.kind = Kind::put, .length = 8, .has_notice = 1},
           {.kind = Kind::put, .length = 400, .is_confirmed = 1},
           {.kind = Kind::put, .length = 16, .more_blocks = 3},
           {.kind = Kind::get, .length = 400},
           {.kind = Kind::get, .length = 24, .more_blocks = 2},
           {.kind = Kind::update, .length = 8, .op = Operator::sum, .element = Element::int64, .fetches = 1},
           {.kind = Kind::update, .length = 96, .op = Operator::max, .element = Element::int16, .fetches = 1},
           {.kind = Kind::update, .length = 8, .op = Operator::swap_masked, .element = Element::uint32},
           {.kind = Kind::compare_swap, .length = 4, .element = Element::int32},
           {.kind = Kind::watch, .length = 8},
           {.kind = Kind::watch, .length = 8, .fetches = 1}}) {
    for (; plan.region < 5; ++plan.region)
      all.push_back({{Step::access, bytes_of(plan)}, flush, Step::withdraw});
  }
  return all;
}

}  // namespace

std::vector<Input> seeds() {
  std::vector<Input> all;
  for (std::size_t link_kind = 0; link_kind < link_kinds.size(); ++link_kind) {
    for (const Input& script : scripts(link_kind)) all.push_back(converse(link_kind, script));
  }
  return all;
}

void run(const Input& input) {
  Player player(input.front().code, us, them);
  for (const Record& record : std::span(input).subspan(1)) player.take(record);
}

}  // namespace weft::fuzz
