// Plays seeded sequences of collectives, and compares whole buffers with what the standard's definitions
// give. Every rank can work out every other's input, so the model needs no communication.

#include <algorithm>
#include <array>
#include <numeric>

#include "mpi/collective/buffers.hpp"
#include "mpi/collective/forms.hpp"

namespace weft::test {
namespace {

using Layout = BlockBuffer::Layout;
using Combine = Word (*)(Word left, Word right);

Word add(Word left, Word right) { return left + right; }
Word exclusive_or(Word left, Word right) { return left ^ right; }
Word larger(Word left, Word right) { return std::max(left, right); }

// A word is the map x -> ax + b, with an odd a. Composing two is associative, but not commutative.
Word compose(Word left, Word right) {
  const auto factor = [](Word map) { return static_cast<std::uint32_t>(map >> 32) | 1; };
  const std::uint32_t offset =
      factor(right) * static_cast<std::uint32_t>(left) + static_cast<std::uint32_t>(right);
  return Word{factor(left) * factor(right)} << 32 | offset;
}

template <Combine combine>
void apply(void* in, void* in_out, int* count, MPI_Datatype* type) {
  const Shape& shape = *std::ranges::find(shapes(), *type, &Shape::type);
  for (std::size_t index = 0; index < *count * shape.offsets.size(); ++index) {
    const auto place = static_cast<std::ptrdiff_t>(shape.place_of(index));
    Word& right = static_cast<Word*>(in_out)[place];
    right = combine(static_cast<const Word*>(in)[place], right);
  }
}

struct Reduction {
  MPI_Op op;
  Combine combine;
  const Shape* shape;
};

int peer_count(MPI_Comm comm) {
  int count = 0;
  MPI_Comm_test_inter(comm, &count);
  count != 0 ? MPI_Comm_remote_size(comm, &count) : MPI_Comm_size(comm, &count);
  return count;
}

// Which group of an intercommunicator this rank is in.
enum class Side : std::uint8_t { only, left, right };

// One call. All ranks roll `dice_` alike; `own_dice_` decides what need not agree, such as the layout.
class Step {
 public:
  Step(MPI_Comm comm, Side side, std::uint64_t seed, int turn, MPI_Op user_sum, MPI_Op composition)
      : comm_(comm), side_(side), seed_(seed), turn_(turn), user_sum_(user_sum), composition_(composition) {}

  // Any form, in which `meanwhile` runs before the call is complete.
  void overlap_with(std::function<void()> meanwhile) {
    form_ = {dice_.one_of({Form::blocking, Form::nonblocking, Form::nonblocking, Form::persistent}),
             is_in_place_ ? 1 : 2, std::move(meanwhile)};
  }

  [[nodiscard]] std::string describe() const {
    return (testing::Message() << "seed " << seed_ << ", " << size_ << " ranks, root " << root_ << ", "
                               << total_ << " words" << (is_in_place_ ? ", in place" : "")
                               << (varies_ ? ", varying" : "") << ", form " << int{form_.kind})
        .GetString();
  }

  void barrier() { form_.call(WEFT_FORMS(Barrier, Ibarrier), comm_); }

  void broadcast() {
    BlockBuffer buffer = single(total_, own_shape());
    BlockBuffer expected = buffer;
    if (is_root_ || faces_root_) expected.put(0, input(root_id(), 0, total_));
    if (is_root_) buffer = expected;
    form_.call(WEFT_FORMS(Bcast, Ibcast), buffer.data(), buffer.count(), buffer.type(), root_argument_,
               comm_);
    EXPECT_TRUE(buffer.equals(expected));
  }

  void gather() { gather_to(false); }
  void all_gather() { gather_to(true); }

  void scatter() {
    BlockBuffer sent = blocks(0, false);
    for (int to = 0; is_root_ && to < size_; ++to) sent.put(to, input(self_, peer(to), length(peer(to), 0)));
    const BlockBuffer original = sent;
    BlockBuffer got = single(length(self_, 0), own_shape());
    BlockBuffer expected = got;
    const bool is_in_place = is_in_place_ && is_root_;
    if (faces_root_ && !is_in_place) expected.put(0, input(root_id(), self_, length(self_, 0)));
    void* target = is_in_place ? MPI_IN_PLACE : got.data();
    if (varies_) {
      form_.call(WEFT_FORMS(Scatterv, Iscatterv), sent.data(), sent.counts(), sent.displacements(),
                 sent.type(), target, got.count(), got.type(), root_argument_, comm_);
    } else {
      form_.call(WEFT_FORMS(Scatter, Iscatter), sent.data(), sent.count(), sent.type(), target, got.count(),
                 got.type(), root_argument_, comm_);
    }
    EXPECT_TRUE(got.equals(expected));
    EXPECT_TRUE(sent.equals(original));
  }

  void all_to_all() {
    const bool has_types = varies_ && dice_.percent(50);
    BlockBuffer sent = blocks(self_, has_types);
    BlockBuffer got = blocks(self_, has_types);
    BlockBuffer expected = got;
    for (int other = 0; other < size_; ++other) {
      (is_in_place_ ? got : sent).put(other, input(self_, peer(other), length(self_, peer(other))));
      expected.put(other, input(peer(other), self_, length(self_, peer(other))));
    }
    const void* source = is_in_place_ ? MPI_IN_PLACE : sent.data();
    if (has_types) {
      form_.call(WEFT_FORMS(Alltoallw, Ialltoallw), source, sent.counts(), sent.displacements(), sent.types(),
                 got.data(), got.counts(), got.displacements(), got.types(), comm_);
    } else if (varies_) {
      form_.call(WEFT_FORMS(Alltoallv, Ialltoallv), source, sent.counts(), sent.displacements(), sent.type(),
                 got.data(), got.counts(), got.displacements(), got.type(), comm_);
    } else {
      form_.call(WEFT_FORMS(Alltoall, Ialltoall), source, sent.count(), sent.type(), got.data(), got.count(),
                 got.type(), comm_);
    }
    EXPECT_TRUE(got.equals(expected));
  }

  void reduce() {
    is_in_place_ = is_in_place_ && is_root_;
    check_reduction(total_, {0, is_root_ ? total_ : 0, size_}, [&](auto... arguments) {
      form_.call(WEFT_FORMS(Reduce, Ireduce), arguments..., root_argument_, comm_);
    });
  }

  void all_reduce() {
    check_reduction(total_, {0, total_, size_}, [&](auto... arguments) {
      form_.call(WEFT_FORMS(Allreduce, Iallreduce), arguments..., comm_);
    });
  }

  void scan() {
    check_reduction(total_, {0, total_, rank_ + 1},
                    [&](auto... arguments) { form_.call(WEFT_FORMS(Scan, Iscan), arguments..., comm_); });
  }

  void exclusive_scan() {
    check_reduction(total_, {0, rank_ == 0 ? 0 : total_, rank_},
                    [&](auto... arguments) { form_.call(WEFT_FORMS(Exscan, Iexscan), arguments..., comm_); });
  }

  void reduce_scatter() {
    std::vector<int> counts = side_ == Side::only ? lengths(0) : shares_of_common_whole();
    const int whole = std::reduce(counts.begin(), counts.end());
    const Result ours{std::reduce(counts.begin(), counts.begin() + rank_), counts[rank_], size_};
    check_reduction(whole, ours, [&](const void* source, void* target, int, MPI_Datatype type, MPI_Op op) {
      const Shape& shape = *std::ranges::find(shapes(), type, &Shape::type);
      for (int& count : counts) count /= static_cast<int>(shape.offsets.size());
      if (varies_) {
        form_.call(WEFT_FORMS(Reduce_scatter, Ireduce_scatter), source, target, counts.data(), type, op,
                   comm_);
      } else {
        form_.call(WEFT_FORMS(Reduce_scatter_block, Ireduce_scatter_block), source, target, counts[0], type,
                   op, comm_);
      }
    });
  }

 private:
  // This rank is due `length` words, from `first` on, of the reduction over the lowest `ranks` ranks.
  struct Result {
    int first;
    int length;
    int ranks;
  };

  // Inputs and lengths go by these numbers, which no two ranks of the two groups share.
  static constexpr int first_on_right = 500;
  [[nodiscard]] int peer(int rank) const { return rank + (side_ == Side::left ? first_on_right : 0); }
  [[nodiscard]] int root_id() const { return faces_root_ ? peer(root_) : self_; }

  // Both groups of an intercommunicator must reduce as many words.
  [[nodiscard]] std::vector<int> shares_of_common_whole() const {
    const int share = (total_ / unit_ / (size_ * own_size_) + 1) * size_ * unit_;
    std::vector<int> shares(own_size_, share);
    if (varies_) {
      shares.front() -= share;
      shares.back() += share;
    }
    return shares;
  }

  int roll_total() {
    const int limit = dice_.percent(4) ? 400'000 : dice_.one_of({2, 4, 10, 100, 100, 1000, 5000, 40'000});
    return static_cast<int>(dice_.below(limit)) / unit_ * unit_;
  }

  [[nodiscard]] Words input(int from, int to, int length, int first = 0) const {
    const Word key = sim::Dice(seed_ << 20 | from << 10 | to).next();
    Words words(length);
    for (int index = 0; index < length; ++index) words[index] = sim::Dice(key + first + index).next();
    return words;
  }

  // It is the same in both directions, as an exchange in place needs.
  [[nodiscard]] int length(int one, int other) const {
    const int share = (total_ / unit_ + largest_group_ - 1) / largest_group_;
    if (!varies_) return share * unit_;
    sim::Dice dice(seed_ << 20 | std::min(one, other) << 10 | std::max(one, other));
    return dice.percent(20) ? 0 : static_cast<int>(dice.below(2 * share + 1)) * unit_;
  }

  [[nodiscard]] std::vector<int> lengths(int other) const {
    std::vector<int> all(size_);
    for (int rank = 0; rank < size_; ++rank) all[rank] = length(peer(rank), other);
    return all;
  }

  const Shape* roll_shape(sim::Dice& dice) const {
    return &shapes()[is_plain_ ? 0 : dice.below(unit_ == 1 ? 3 : shapes().size())];
  }
  const Shape* own_shape() { return roll_shape(own_dice_); }

  BlockBuffer single(int length, const Shape* shape) {
    return {{shape}, {length}, Layout::in_order, own_dice_};
  }

  BlockBuffer blocks(int other, bool has_types) {
    std::vector<const Shape*> block_shapes(size_, own_shape());
    if (has_types) std::ranges::generate(block_shapes, [&] { return own_shape(); });
    const Layout displaced = has_types ? Layout::displaced_in_bytes : Layout::displaced;
    return {block_shapes, lengths(other), varies_ ? displaced : Layout::in_order, own_dice_};
  }

  void gather_to(bool is_everyone) {
    const bool is_target = is_everyone || is_root_;
    const bool is_in_place = is_in_place_ && is_target;
    BlockBuffer sent = single(length(self_, 0), own_shape());
    BlockBuffer got = blocks(0, false);
    BlockBuffer expected = got;
    (is_in_place ? got : sent).put(is_in_place ? rank_ : 0, input(self_, 0, length(self_, 0)));
    for (int from = 0; is_target && from < size_; ++from)
      expected.put(from, input(peer(from), 0, length(peer(from), 0)));

    const void* source = is_in_place ? MPI_IN_PLACE : sent.data();
    if (is_everyone && varies_) {
      form_.call(WEFT_FORMS(Allgatherv, Iallgatherv), source, sent.count(), sent.type(), got.data(),
                 got.counts(), got.displacements(), got.type(), comm_);
    } else if (is_everyone) {
      form_.call(WEFT_FORMS(Allgather, Iallgather), source, sent.count(), sent.type(), got.data(),
                 got.count(), got.type(), comm_);
    } else if (varies_) {
      form_.call(WEFT_FORMS(Gatherv, Igatherv), source, sent.count(), sent.type(), got.data(), got.counts(),
                 got.displacements(), got.type(), root_argument_, comm_);
    } else {
      form_.call(WEFT_FORMS(Gather, Igather), source, sent.count(), sent.type(), got.data(), got.count(),
                 got.type(), root_argument_, comm_);
    }
    EXPECT_TRUE(got.equals(expected));
  }

  Reduction roll_reduction() {
    const Shape* shape = roll_shape(dice_);
    if (shape->type == MPI_UINT64_T && dice_.percent(75)) {
      return dice_.one_of<Reduction>(
          {{MPI_SUM, add, shape}, {MPI_BXOR, exclusive_or, shape}, {MPI_MAX, larger, shape}});
    }
    return dice_.percent(40) ? Reduction{user_sum_, add, shape} : Reduction{composition_, compose, shape};
  }

  template <class Call>
  void check_reduction(int length, Result result, Call call) {
    const Reduction reduction = roll_reduction();
    BlockBuffer sent = single(length, reduction.shape);
    BlockBuffer got = sent;
    BlockBuffer expected = sent;
    sent.put(0, input(self_, 0, length));
    const BlockBuffer original = sent;
    if (is_in_place_) got = sent;

    Words reduced = input(peer(0), 0, result.length, result.first);
    for (int from = 1; from < result.ranks; ++from) {
      std::ranges::transform(reduced, input(peer(from), 0, result.length, result.first), reduced.begin(),
                             reduction.combine);
    }
    expected.put(0, reduced);

    call(is_in_place_ ? MPI_IN_PLACE : sent.data(), got.data(), sent.count(), sent.type(), reduction.op);
    if (is_in_place_) got.forget_after(result.length);
    EXPECT_TRUE(got.equals(expected)) << "with shape " << reduction.shape - shapes().data()
                                      << (reduction.op == composition_ ? ", not commutative" : "");
    EXPECT_TRUE(sent.equals(original));
  }

  MPI_Comm comm_;
  Side side_;
  std::uint64_t seed_;
  int turn_;
  MPI_Op user_sum_;
  MPI_Op composition_;
  Form form_;
  int rank_ = rank_in(comm_);
  int self_ = rank_ + (side_ == Side::right ? first_on_right : 0);
  int own_size_ = size_of(comm_);
  int size_ = peer_count(comm_);
  int largest_group_ = std::max(size_, own_size_);
  bool has_root_here_ = side_ != (turn_ % 2 == 0 ? Side::left : Side::right);
  bool faces_root_ = side_ == Side::only || !has_root_here_;
  int root_ = (side_ == Side::only ? turn_ : turn_ / 2) % (faces_root_ ? size_ : own_size_);
  bool is_root_ = has_root_here_ && rank_ == root_;
  int root_argument_ = faces_root_ ? root_ : (is_root_ ? MPI_ROOT : MPI_PROC_NULL);
  sim::Dice dice_{seed_};
  sim::Dice own_dice_{~seed_ * 1000 + self_};
  bool is_plain_ = dice_.percent(50);
  bool is_in_place_ = dice_.percent(35) && side_ == Side::only;
  bool varies_ = dice_.percent(50);
  int unit_ = is_plain_ ? 1 : dice_.one_of({1, 3});
  int total_ = roll_total();
};

struct Collective {
  const char* name;
  void (Step::*play)();
};

class Collectives : public Ranks {
 protected:
  Collectives() {
    MPI_Op_create(apply<add>, 1, user_sum.out());
    MPI_Op_create(apply<compose>, 0, composition.out());
  }

  // Each round plays every collective once, in a new order and with the next root.
  void play(MPI_Comm comm, int first_round, int count, Side side = Side::only) const {
    std::vector<Collective> collectives{{"barrier", &Step::barrier},
                                        {"broadcast", &Step::broadcast},
                                        {"gather", &Step::gather},
                                        {"scatter", &Step::scatter},
                                        {"all_gather", &Step::all_gather},
                                        {"all_to_all", &Step::all_to_all},
                                        {"reduce", &Step::reduce},
                                        {"all_reduce", &Step::all_reduce},
                                        {"reduce_scatter", &Step::reduce_scatter}};
    if (side == Side::only) {
      collectives.insert(collectives.end(),
                         {{"scan", &Step::scan}, {"exclusive_scan", &Step::exclusive_scan}});
    }
    for (int round = first_round; round < first_round + count && !HasFailure(); ++round) {
      sim::Dice(round).shuffle(collectives);
      const std::function<void(std::size_t)> play_from = [&](std::size_t index) {
        if (index == collectives.size() || HasFailure()) return;
        Step step(comm, side, (size * 10'000 + round) * collectives.size() + index, round, user_sum,
                  composition);
        if (overlaps) step.overlap_with([&] { play_from(index + 1); });
        {
          SCOPED_TRACE(collectives[index].name + (", " + step.describe()));
          (step.*collectives[index].play)();
        }
        if (!overlaps) play_from(index + 1);
      };
      play_from(0);
    }
  }

  // Whether each call takes any form, and is completed only after the rest of its round.
  bool overlaps = false;
  const int rounds = 16 + 160 / size;
  OwnedOp user_sum;
  OwnedOp composition;
};

TEST_F(Collectives, AgreeWithTheModelOnOneLongLivedCommunicator) { play(world, 0, rounds); }

TEST_F(Collectives, AgreeWithTheModelOnPermutedRanks) {
  play(split(world, 0, static_cast<int>(sim::Dice(rank).below(100))), 1000, rounds / 2);
}

TEST_F(Collectives, AgreeWithTheModelOnShortLivedParts) {
  for (int round = 2000; round < 2000 + rounds / 2 && !HasFailure(); ++round) {
    sim::Dice dice(round * size + rank);
    const int color = static_cast<int>(dice.below(1 + round % 3));
    play(split(world, color, static_cast<int>(dice.below(100))), round, 1);
  }
}

TEST_F(Collectives, AgreeWithTheModelWhenAllFormsOverlap) {
  overlaps = true;
  play(duplicate(world), 3000, rounds / 2);
}

using CollectivesOfAPair = Collectives;

TEST_F(CollectivesOfAPair, AgreeWithTheModelBetweenTwoGroups) {
  for (const int on_left : {1, size / 2}) {
    // The groups' ranks alternate in the job, so that both span its hosts.
    const bool is_left = rank % 2 == 1 && rank / 2 < on_left;
    OwnedComm both;
    MPI_Intercomm_create(split(world, is_left ? 0 : 1, 0), 0, world, is_left ? 0 : 1, 0, both.out());
    overlaps = on_left == 1;
    play(both, 4000 + 100 * on_left, 4, is_left ? Side::left : Side::right);
    overlaps = !overlaps;
    play(both, 6000 + 100 * on_left, 4, is_left ? Side::left : Side::right);
  }
}

}  // namespace
}  // namespace weft::test
