// Carries a Consensus for each of a communicator's agreements, and makes MPI's calls of their results.

#include <map>

#include "mpi/errors/errhandler.hpp"
#include "mpi/pt2pt/request.hpp"
#include "mpi/recovery/consensus.hpp"
#include "mpi/recovery/notices.hpp"
#include "mpi/recovery/recovery.hpp"
#include "mpi/recovery/roster.hpp"

namespace weft::mpi {
namespace recovery {
namespace {

using Word = Consensus::Word;
using OnDecision = std::function<void(const Ballot&)>;

struct Message {
  struct Head {
    Context context;
    std::uint64_t number;  // Which of the communicator's agreements.
    std::int32_t place;    // The sender's.
    std::int32_t word;
  };

  static Message read(WireReader& text) {
    Message message{text.get<Head>()};
    Ballot& ballot = message.ballot;
    ballot.flags = text.get<decltype(ballot.flags)>();
    ballot.context = text.get<std::uint64_t>();
    ballot.oldest_open = text.get<std::uint64_t>();
    for (const std::byte mark : text.get_sized()) ballot.marks.push_back(static_cast<std::uint8_t>(mark));
    return message;
  }

  void send(fabric::PeerId to) const {
    WireWriter text;
    text.put(head).put(ballot.flags).put(ballot.context).put(ballot.oldest_open);
    send_notice(to, Topic::agreement, text.put_sized(std::as_bytes(std::span(ballot.marks))).take());
  }

  Head head;
  Ballot ballot;
};

/// The agreements of one communicator, which all its members start in the same order.
class Series {
 public:
  void start(const Comm& comm, int flag, OnDecision on_decision);
  void on_message(fabric::PeerId from, Message message);
  void review();

 private:
  struct Open {
    Roster roster;
    Consensus consensus;
    OnDecision on_decision;
  };

  void close_if_decided(std::map<std::uint64_t, Open>::iterator open);

  std::uint64_t started_ = 0;
  std::map<std::uint64_t, Open> open_;
  std::multimap<std::uint64_t, std::pair<fabric::PeerId, Message>> early_;
  std::map<std::uint64_t, Ballot> decided_;  // Until every member is known to have them.
};

void Series::start(const Comm& comm, int flag, OnDecision on_decision) {
  const Roster roster(comm);
  const std::uint64_t number = started_++;
  Ballot own{.context = static_cast<std::uint64_t>(fresh_context()),
             .oldest_open = open_.empty() ? number : open_.begin()->first};
  const int our_side = roster.side_of(roster.self());
  own.flags[our_side] = flag;
  for (int place = 0; place < roster.size(); ++place) {
    // Only the other side of an intercommunicator can acknowledge a failure.
    const bool is_excused =
        (comm.is_inter() && roster.side_of(place) == our_side) || is_acknowledged(comm, roster.peer(place));
    own.marks.push_back((roster.is_gone(place) ? Ballot::failed : 0) |
                        (is_excused ? Ballot::acknowledged : 0));
  }
  const auto send = [roster, number, context = comm.context()](int to, Word word, const Ballot& ballot) {
    Message{{context, number, roster.self(), static_cast<std::int32_t>(word)}, ballot}.send(roster.peer(to));
  };
  close_if_decided(open_
                       .emplace(number, Open{roster, Consensus(roster.self(), std::move(own), send),
                                             std::move(on_decision)})
                       .first);
  while (auto early = early_.extract(number))
    on_message(early.mapped().first, std::move(early.mapped().second));
}

void Series::on_message(fabric::PeerId from, Message message) {
  const Message::Head head = message.head;
  const auto word = static_cast<Word>(head.word);
  if (head.number >= started_) {
    early_.emplace(head.number, std::pair(from, std::move(message)));
  } else if (const auto open = open_.find(head.number); open != open_.end()) {
    open->second.consensus.on_word(head.place, word, message.ballot);
    close_if_decided(open);
  } else if (decided_.contains(head.number) && (word == Word::ballot || word == Word::proposal)) {
    Message{{head.context, head.number, 0, static_cast<std::int32_t>(Word::decision)}, decided_[head.number]}
        .send(from);
  }
}

void Series::review() {
  for (auto next = open_.begin(); next != open_.end();) {
    const auto open = next++;
    for (int place = 0; place < open->second.roster.size(); ++place) {
      if (open->second.roster.is_gone(place)) open->second.consensus.on_death(place);
    }
    close_if_decided(open);
  }
}

void Series::close_if_decided(std::map<std::uint64_t, Open>::iterator open) {
  if (open->second.consensus.decision() == nullptr) return;
  const auto closed = open_.extract(open);
  const Roster& roster = closed.mapped().roster;
  const Ballot& decision = *closed.mapped().consensus.decision();
  decided_.erase(decided_.begin(), decided_.lower_bound(decision.oldest_open));
  decided_[closed.key()] = decision;
  // A program that the result tells of a failure must find it among the failed members.
  for (int place = 0; place < roster.size(); ++place) {
    if ((decision.marks[place] & Ballot::failed) != 0 && place != roster.self() && !roster.is_gone(place))
      engine().declare_dead(roster.peer(place), "another rank has seen it fail");
  }
  closed.mapped().on_decision(decision);
  engine().announce();
}

// A series stays for good, since a latecomer may ask for the last result after the communicator is freed.
std::map<Context, Series>& all_series() {
  static Immortal<std::map<Context, Series>> instance;
  return instance.value;
}

Ballot reach_decision(fabric::Entry& entry, const Comm& comm, int flag) {
  std::optional<Ballot> result;
  all_series()[comm.context()].start(comm, flag, [&](const Ballot& decision) { result = decision; });
  const auto explain = [&](fabric::Explanation& to) { to.needs_meeting({comm.context_of(Channel::faults)}); };
  engine().wait(entry, fabric::Explained{[&] { return result.has_value(); }, explain});
  return result.value_or(Ballot{});
}

// Sets the flag, and returns what the call must raise.
std::optional<Problem> conclude(Comm& comm, const Ballot& decision, int& flag) {
  const Roster roster(comm);
  flag = decision.flags[comm.is_inter() ? 1 - roster.side_of(roster.self()) : 0];
  const auto unheeded = std::ranges::find(decision.marks, Ballot::failed);
  if (unheeded == decision.marks.end()) return std::nullopt;
  const fabric::PeerId peer = roster.peer(static_cast<int>(unheeded - decision.marks.begin()));
  return Problem{ErrorClass::proc_failed,
                 name_of(peer) + " has failed, and not every rank had acknowledged that", comm,
                 static_cast<int>(peer)};
}

class Agreeing final : public Activity {
 public:
  void begin(Comm& comm, int& flag) {
    context_ = comm.context_of(Channel::faults);
    all_series()[comm.context()].start(comm, flag, [this, &flag, kept = Ref(comm)](const Ballot& decision) {
      problem_ = conclude(*kept, decision, flag);
      finish(problem_ ? Ending::failure : Ending::success);
    });
  }
  [[nodiscard]] Problem problem() const override { return problem_.value_or(Problem{}); }
  void explain(fabric::Explanation& to) const override { to.needs_meeting({context_}); }

 private:
  std::uint64_t context_ = 0;
  std::optional<Problem> problem_;
};

Ref<const Group> survivors_of(const Roster& roster, int side, const Ballot& decision) {
  std::vector<int> dead;
  const int first_place = side == 0 ? 0 : roster.side(0).size();
  for (int rank = 0; rank < roster.side(side).size(); ++rank) {
    if ((decision.marks[first_place + rank] & Ballot::failed) != 0) dead.push_back(rank);
  }
  return exclude(roster.side(side), dead);
}

}  // namespace

void on_agreement_notice(fabric::PeerId from, WireReader text) {
  Message message = Message::read(text);
  const Context context = message.head.context;
  if (text.ok()) all_series()[context].on_message(from, std::move(message));
}

void forget_agreements() noexcept { all_series().clear(); }

void review_agreements() {
  for (auto& [context, series] : all_series()) series.review();
}

}  // namespace recovery

void agree(Comm& comm, int& flag) {
  fabric::Entry entry = engine().enter();
  std::optional<Problem> problem =
      recovery::conclude(comm, recovery::reach_decision(entry, comm, flag), flag);
  if (problem) throw std::move(*problem);
}

int agree_among_survivors(Comm& comm, int flag) {
  fabric::Entry entry = engine().enter();
  return recovery::reach_decision(entry, comm, flag).flags[0];
}

Handle start_agreeing(Comm& comm, int& flag) {
  const fabric::Entry entry = engine().enter();
  const Request& request = request_table.make_activity(std::make_unique<recovery::Agreeing>());
  static_cast<recovery::Agreeing&>(*request.activity).begin(comm, flag);
  engine().flush();
  return request.handle;
}

Ref<Comm> shrink(Comm& comm) {
  fabric::Entry entry = engine().enter();
  const recovery::Ballot decision = recovery::reach_decision(entry, comm, 0);
  const recovery::Roster roster(comm);
  const int our_side = roster.side_of(roster.self());
  const Ref<const Group> local = recovery::survivors_of(roster, our_side, decision);
  const Ref<const Group> remote = recovery::survivors_of(roster, 1 - our_side, decision);
  if (local->rank() == undefined) raise(ErrorClass::proc_failed, "the other ranks have given this one up");
  if (comm.is_inter() && remote->size() == 0)
    raise(ErrorClass::proc_failed, "the whole remote group has failed");
  const Context context{decision.context};
  Ref<Comm> smaller =
      comm.is_inter() ? make_ref<Comm>(context, *local, *remote) : make_ref<Comm>(context, *local);
  smaller->set_errhandler(*comm.errhandler());
  return smaller;
}

}  // namespace weft::mpi
