// What MPI's ranks tell each other beside data: recovery's notices, and the introductions of other jobs.
// The first record's code says which of three ranks this is. It then agrees with the others twice.

#include <sanitizer/lsan_interface.h>

#include "fabric/engine.hpp"
#include "fuzz/harness/puppets.hpp"
#include "mpi/common/problem.hpp"
#include "mpi/communicator/comm.hpp"
#include "mpi/dynamic/introductions.hpp"
#include "mpi/environment/acquaintances.hpp"
#include "mpi/environment/process.hpp"
#include "mpi/recovery/notices.hpp"
#include "mpi/recovery/recovery.hpp"

namespace weft::fuzz {
namespace {

// A notice's record is its sender, its topic and its text.
enum class Step : std::uint8_t { notice, death, revoke, introduction, count };

constexpr int ranks = 3;
using Mail = std::array<Input, ranks>;  // By addressee.

link::EngineId id_of(int rank) { return link::EngineId(rank + 1); }

Record notice(int from, std::uint64_t topic, Bytes text) {
  return {Step::notice,
          WireWriter().put<std::uint32_t>(from).put<std::uint32_t>(topic).put_raw(text).bytes()};
}

class Rank : Pinned {
 public:
  explicit Rank(int rank) : rank_(rank) {
    const auto make = [&](const link::Context& context) -> Result<std::unique_ptr<link::Link>> {
      auto link = std::make_unique<PuppetLink>(
          context,
          link::Capabilities{.max_frame = 16 * kib, .eager_limit = 8 * kib, .eager_credit = 64 * kib});
      link_ = link.get();
      return link;
    };
    engine_ = fabric::Engine::create({.links = {{"puppet", make}}, .id = id_of(rank)}).value();
    for (int other = 0; other < ranks; ++other) {
      engine_->add_peer(other == rank ? engine_->address() : fabric::Address(id_of(other)));
      if (other != rank) wires_[other] = &link_->connect(id_of(other), false);
    }
    mpi::process.engine = engine_.get();
    mpi::know_ranks(std::vector<Blob>(ranks));
    {
      const __lsan::ScopedDisabler kept_for_good;
      mpi::start_recovery();
    }
    mpi::start_comms(rank, ranks);
  }

  // The agreements wait, so the steps are taken from the link's poll.
  void play(std::span<const Record> steps, Mail* mail) {
    for (const Record& record : steps) {
      if (record.as<Step>() == Step::introduction) meet(record.bytes);
      if (record.as<Step>() == Step::revoke) mpi::revoke(mpi::Comm::world());
    }
    link_->on_poll = [&] {
      collect(mail);
      if (!steps.empty())
        take(std::exchange(steps, steps.subspan(1)).front());
      else
        for (int other = 0; other < ranks; ++other) kill(other);
      return true;
    };
    std::ignore = mpi::agree_among_survivors(mpi::Comm::world(), 1);
    try {
      std::ignore = mpi::shrink(mpi::Comm::world());
    } catch (const mpi::Problem& problem) {
      require(problem.error_class == mpi::ErrorClass::proc_failed, "only a failure stops a shrink");
    }
    fabric::Entry entry = engine_->enter();
    while (!steps.empty()) engine_->progress(entry);
    link_->on_poll = nullptr;
    for (int other = 0; other < ranks; ++other) kill(other);
    while (engine_->progress(entry)) {
    }
  }

 private:
  void meet(Bytes introduction) {
    link_->on_poll = [this] {
      for (const link::EngineId guest : std::exchange(link_->dialled, {}))
        link_->owner.on_dial_failed(guest, {Errc::unreachable, "nobody is there"});
      return true;
    };
    try {
      touch(mpi::introduce(*mpi::admit(introduction)));
    } catch (const mpi::Problem& problem) {
      require(!problem.message.empty(), "a refusal says why");
    }
  }

  void kill(int other) {
    if (other != rank_) wires_[other]->hang_up();
  }

  void take(const Record& record) {
    WireReader in(record.bytes);
    const int from = static_cast<int>(in.get<std::uint32_t>() % ranks);
    const auto topic = in.get<std::uint32_t>();
    if (record.as<Step>() == Step::death) kill(from);
    if (record.as<Step>() != Step::notice || from == rank_ || !in.ok()) return;
    const Bytes text = Bytes(record.bytes).subspan(2 * sizeof topic);
    const auto header = fabric::EagerHeader::of(fabric::FrameKind::eager,
                                                {mpi::recovery::notice_context, topic, 0}, text.size());
    wires_[from]->hear(WireWriter().put(header).put_raw(text).bytes());
  }

  void collect(Mail* mail) {
    for (int other = 0; other < ranks; ++other) {
      if (other == rank_) continue;
      for (const auto& item : wires_[other]->take_sent()) {
        const std::uint64_t topic = fabric::EagerHeader::read(item.frame.data()).tag;
        if (mail != nullptr)
          (*mail)[other].push_back(notice(rank_, topic, Bytes(item.frame).subspan(fabric::header_size)));
      }
    }
  }

  int rank_;
  PuppetLink* link_ = nullptr;
  std::array<PuppetConnection*, ranks> wires_{};
  std::unique_ptr<fabric::Engine> engine_;
};

}  // namespace

// A process is one rank at a time. So each is played all that the others said in the round before.
std::vector<Input> seeds() {
  Mail mail;
  for (int round = 0; round < 8; ++round) {
    Mail next;
    for (int rank = 0; rank < ranks; ++rank) {
      rewind_randomness();
      Input steps = mail[rank];
      if (rank == 1) steps.emplace_back(Step::revoke);
      Rank(rank).play(steps, &next);
    }
    for (Input& letters : next) {
      // By agreement, and within that as they were said.
      std::ranges::stable_sort(letters, {}, [](const Record& one) { return one.bytes[16]; });
    }
    mail = next;
  }
  std::vector<Input> all;
  for (int rank = 0; rank < ranks; ++rank) {
    Input& input = all.emplace_back(Input{rank});
    input.insert(input.end(), mail[rank].begin(), mail[rank].end());
    require(input.size() > 4, "the ranks agree in the seeds");
  }
  const Blob lookup = WireWriter().put<std::uint64_t>(64).put_text("service").take();
  all.push_back(
      {0, Step::revoke, notice(1, static_cast<int>(mpi::recovery::Topic::name), lookup), Step::death});
  const Rank introducer(1);
  all.push_back({0, {Step::introduction, mpi::introduce(mpi::Comm::world().group())}});
  return all;
}

void run(const Input& input) { Rank(input.front().code % ranks).play(std::span(input).subspan(1), nullptr); }

}  // namespace weft::fuzz
