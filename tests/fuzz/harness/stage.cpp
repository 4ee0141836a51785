#include "fuzz/harness/stage.hpp"

#include "fabric/progress/helper.hpp"
#include "fabric/side_door.hpp"
#include "joining/standalone.hpp"

namespace weft::fuzz {
namespace {

// A frame's record starts with the end that hears it.
enum class Step : std::uint8_t { action, frame, letter, count };

constexpr int most_polls = 50;

Stage* stage = nullptr;

class StageLink final : public PuppetLink {
 public:
  StageLink(const link::Context& context, PuppetLink*& entry)
      : PuppetLink(context, {.max_frame = 1024, .eager_limit = 2048, .eager_credit = 64 * kib}),
        entry_(entry) {
    entry_ = this;
  }
  ~StageLink() override { entry_ = nullptr; }

 private:
  PuppetLink*& entry_;
};

bool is_whole_message(Bytes frame) {
  return frame.size() >= fabric::header_size &&
         load<fabric::FrameKind>(frame.data()) == fabric::FrameKind::eager &&
         fabric::EagerHeader::read(frame.data()).size() == frame.size() - fabric::header_size;
}

// So that a mutation which changes a letter's length still gets it past the engine.
void make_whole(Blob& frame) {
  if (frame.size() < fabric::header_size) return;
  const fabric::Envelope envelope = fabric::EagerHeader::read(frame.data()).envelope();
  fabric::EagerHeader::of(fabric::FrameKind::eager, envelope, frame.size() - fabric::header_size)
      .write(frame.data());
}

constexpr std::uint16_t first_port = 20'000;

struct StageDoor final : fabric::SideDoor {
  StageDoor() : SideDoor(first_port + stage->cards.size()), card(stage->cards.emplace_back()) {}
  Result<> open(Poller& /*poller*/, const Key& /*key*/, Blob given) override {
    card = std::move(given);
    return {};
  }

  Blob& card;
};

}  // namespace

Stage::Stage() noexcept {
  stage = this;
  rewind_randomness();
}

Stage::~Stage() { stage = nullptr; }

std::unique_ptr<fabric::Engine> Stage::make_engine() {
  Actor& actor = actors_.emplace_back();
  const auto make = [&](const link::Context& context) -> Result<std::unique_ptr<link::Link>> {
    return std::make_unique<StageLink>(context, actor.link);
  };
  auto engine =
      fabric::Engine::create({.links = {{"puppet", make}}, .id = link::EngineId{actors_.size()}}).value();
  actor.engine = engine.get();
  actor.link->on_poll = [this, &actor] { return on_poll(actor); };
  return engine;
}

// A call that waits for the other end would wait in vain, so it sees that end go.
bool Stage::on_poll(Actor& actor) {
  if (!is_turning_ && ++polls_ > most_polls) {
    for (PuppetConnection& connection : actor.link->connections) connection.hang_up();
  }
  return answer_dials(actor) ||
         (!is_turning_ && polls_ <= most_polls);  // It must not fall asleep before that.
}

bool Stage::answer_dials(Actor& caller) {
  const std::deque<link::EngineId> dialled = std::exchange(caller.link->dialled, {});
  for (const link::EngineId id : dialled) {
    const std::uint64_t place = static_cast<std::uint64_t>(id) - 1;
    Actor* called = !is_over_ && place < actors_.size() ? &actors_[place] : nullptr;
    if (called == nullptr || called->link == nullptr) {
      caller.link->owner.on_dial_failed(id, {Errc::unreachable, "nobody is there"});
      continue;
    }
    ends_.push_back({called, &called->link->connect(caller.engine->address().engine(), false)});
    if (ends_.back().is_open()) {
      ends_.push_back({&caller, &caller.link->connect(id, true)});
    } else {
      ends_.pop_back();
      caller.link->owner.on_dial_failed(id, {Errc::unreachable, "it has turned us down"});
    }
  }
  return !dialled.empty();
}

void Stage::turn() {
  is_turning_ = true;
  for (std::size_t place = 0; place < ends_.size(); ++place) {
    if (ends_[place].is_open() && (is_over_ || !ends_[place ^ 1].is_open()))
      ends_[place].connection->hang_up();
  }
  for (const Actor& actor : actors_) {
    if (actor.link == nullptr) continue;
    fabric::Entry entry = actor.engine->enter();
    for (int rounds = 0; actor.engine->progress(entry); ++rounds)
      require(rounds < 1000, "an engine comes to rest");
  }
  is_turning_ = false;
  polls_ = 0;
}

void Stage::hang_up() {
  is_over_ = true;
  turn();
}

Input Stage::rehearse(std::uint8_t variant, const std::vector<std::uint8_t>& actions, Act act) {
  Input input{variant};
  for (const std::uint8_t action : actions) {
    input.emplace_back(Step::action, bytes_of(action));
    act(action);
    turn();
    for (std::size_t before = 0; std::exchange(before, input.size()) != input.size();) {
      for (std::size_t place = 0; place < ends_.size(); ++place) {
        if (!ends_[place ^ 1].is_open()) continue;
        for (const auto& item : ends_[place ^ 1].connection->take_sent()) {
          input.emplace_back(is_whole_message(item.frame) ? Step::letter : Step::frame,
                             WireWriter().put<std::uint64_t>(place).put_raw(item.frame).bytes());
          if (ends_[place].is_open()) ends_[place].connection->hear(item.frame);
          turn();
        }
      }
    }
  }
  require(input.size() > actions.size() + 1, "the ends talk in the seeds");
  hang_up();
  return input;
}

void Stage::perform(const Input& input, Act act) {
  for (const Record& record : std::span(input).subspan(1)) {
    if (record.as<Step>() == Step::action) {
      act(record.value<std::uint8_t>());
    } else if (!ends_.empty() && record.bytes.size() >= sizeof(std::uint64_t)) {
      Blob frame(record.bytes.begin() + sizeof(std::uint64_t), record.bytes.end());
      if (record.as<Step>() == Step::letter) make_whole(frame);
      if (const End& end = ends_[record.value<std::uint8_t>() % ends_.size()]; end.is_open())
        end.connection->hear(frame);
    }
    turn();
    for (const End& end : ends_) {
      if (end.is_open()) end.connection->take_sent();
    }
  }
  hang_up();
}

}  // namespace weft::fuzz

// These take the place of helper.cpp, side_door.cpp and standalone.cpp, which the linker then leaves out.
namespace weft::fabric {

Result<std::unique_ptr<Helper>> Helper::start(Gate& /*gate*/, Progress& /*progress*/, Waiter& /*waiter*/) {
  return nullptr;
}

Helper::~Helper() = default;

Result<std::unique_ptr<SideDoor>> SideDoor::take(const std::string& /*proxy*/,
                                                 const net::Endpoint& /*where*/) {
  return std::make_unique<fuzz::StageDoor>();
}

Result<std::unique_ptr<SideDoor>> SideDoor::take_everywhere(const std::string& proxy,
                                                            net::PortRange /*ports*/) {
  return take(proxy, {});
}

// NOLINTBEGIN(performance-unnecessary-value-param): the signature is the product's.
std::unique_ptr<Knock> ask_for_card(const std::string& /*proxy*/, Poller& /*poller*/,
                                    const net::Endpoint& door, const Key& /*key*/, Duration /*limit*/,
                                    OnCard on_card) {
  const std::size_t place = door.port - fuzz::first_port;
  on_card(place < fuzz::stage->cards.size() ? fuzz::stage->cards[place] : Blob());
  return nullptr;
}
// NOLINTEND(performance-unnecessary-value-param)

Result<net::Interfaces> host_interfaces(const std::string& /*proxy*/) { return net::Interfaces(); }

}  // namespace weft::fabric

namespace weft::joining {

Result<Standalone> make_standalone(const Settings& /*settings*/, std::optional<std::string_view> /*door*/) {
  return Standalone{fuzz::stage->make_engine()};
}

fabric::PeerId add_proxy_as_peer(fabric::Engine& /*engine*/) { return fabric::no_peer; }

void Dial::start(fabric::Engine& engine, std::string_view /*door*/, const UserKey& /*key*/,
                 Duration /*limit*/) {
  answer_ = fuzz::stage->first_address();
  engine.complete(*this, Errc::ok);
}

void Dial::cancel(fabric::Engine& /*engine*/) {}

}  // namespace weft::joining
