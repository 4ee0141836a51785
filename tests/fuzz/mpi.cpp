// What MPI's ranks tell each other beside data: recovery's notices, and the introductions of other jobs.
// The first record's code says which of three ranks this is. It then agrees with the others twice.
// An input that starts with `spawning` has the info values of a spawn instead, which starts nothing.

#include <sanitizer/lsan_interface.h>

#include "base/text.hpp"
#include "fabric/engine.hpp"
#include "fuzz/harness/puppets.hpp"
#include "mpi/common/problem.hpp"
#include "mpi/communicator/comm.hpp"
#include "mpi/dynamic/introductions.hpp"
#include "mpi/dynamic/launch_line.hpp"
#include "mpi/environment/acquaintances.hpp"
#include "mpi/environment/process.hpp"
#include "mpi/info/info.hpp"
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

constexpr std::uint8_t spawning = 255;

// A record is the value of the key that its code names, or else starts a program and has its maxprocs.
enum class Wish : std::uint8_t { soft, host, hostfile, env, wdir, path, errhandler, program, count };
constexpr std::array info_keys{"soft", "host", "hostfile", "env", "wdir", "path", "mpi_initial_errhandler"};

// Tries each number, where the code under test calculates.
bool allows(std::string_view soft, std::int64_t count) {
  return std::ranges::any_of(split(soft, ','), [&](std::string_view triplet) {
    __extension__ using Wide = __int128;
    std::vector<Wide> numbers;
    for (const std::string_view text : split(triplet, ':')) {
      const std::optional<std::int64_t> number = to_number<std::int64_t>(text);
      require(number.has_value(), "soft has only numbers");
      numbers.push_back(*number);
    }
    const Wide first = numbers[0];
    const Wide last = numbers.size() > 1 ? numbers[1] : first;
    const Wide stride = numbers.size() > 2 ? numbers[2] : 1;
    return (count - first) % stride == 0 &&
           (stride > 0 ? first <= count && count <= last : last <= count && count <= first);
  });
}

void plan_spawn(std::span<const Record> wishes) {
  std::deque<mpi::Info> infos;
  std::vector<mpi::Offspring> programs;
  try {
    for (const Record& record : wishes) {
      if (const Wish wish = record.as<Wish>(); wish == Wish::program)
        programs.push_back({{"a.out"}, record.value<int>(), &infos.emplace_back()});
      else if (!infos.empty())
        infos.back().set(info_keys[static_cast<std::size_t>(wish)], record.text());
    }
    const mpi::LaunchLine line = mpi::launch_line_for(programs);
    Bytes rest = line.starts;
    for (const mpi::Offspring& program : programs) {
      const Bytes starts =
          std::exchange(rest, rest.subspan(program.most_processes)).first(program.most_processes);
      const std::int64_t count =
          std::ranges::partition_point(starts,
                                       [](std::byte is_started) { return is_started != std::byte{0}; }) -
          starts.begin();
      const std::string soft = program.info->get("soft").value_or(std::to_string(program.most_processes));
      require(count > 0 && allows(soft, count), "soft allows the number of processes");
      for (std::int64_t more = count + 1; more <= std::min(std::ssize(starts), count + 20); ++more)
        require(!allows(soft, more), "soft allows no larger number");
    }
  } catch (const mpi::Problem& problem) {
    require(!problem.message.empty(), "a refusal says why");
  }
}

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
  using namespace std::string_view_literals;
  const Record program(Wish::program, bytes_of(9));
  all.push_back({spawning,
                 program,
                 {Wish::soft, "1,4:8,16:64:16"sv},
                 {Wish::host, "a,b"sv},
                 {Wish::env, "A=b\nC=d"sv},
                 program,
                 {Wish::soft, "9223372036854775807:-9223372036854775808:-9223372036854775805"sv},
                 {Wish::host, "c:2"sv}});
  all.push_back({spawning,
                 program,
                 {Wish::hostfile, "hosts"sv},
                 {Wish::wdir, "/"sv},
                 {Wish::path, "/bin"sv},
                 {Wish::errhandler, "mpi_errors_return"sv}});
  return all;
}

void run(const Input& input) {
  const auto rest = std::span(input).subspan(1);
  if (input.front().code == spawning) return plan_spawn(rest);
  Rank(input.front().code % ranks).play(rest, nullptr);
}

}  // namespace weft::fuzz
