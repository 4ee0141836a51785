// Plays seeded sequences of collectives, and compares whole buffers with what the standard's definitions
// give. Every rank can work out every other's input, so the model needs no communication.

#include <algorithm>
#include <array>
#include <numeric>

#include "mpi/collective/buffers.hpp"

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

// One call. All ranks roll `dice_` alike; `own_dice_` decides what need not agree, such as the layout.
class Step {
 public:
  Step(MPI_Comm comm, std::uint64_t seed, int root, MPI_Op user_sum, MPI_Op composition)
      : comm_(comm), seed_(seed), root_(root), user_sum_(user_sum), composition_(composition) {}

  [[nodiscard]] std::string describe() const {
    return (testing::Message() << "seed " << seed_ << ", " << size_ << " ranks, root " << root_ << ", "
                               << total_ << " words" << (is_in_place_ ? ", in place" : "")
                               << (varies_ ? ", varying" : ""))
        .GetString();
  }

  void barrier() { MPI_Barrier(comm_); }

  void broadcast() {
    BlockBuffer buffer = single(total_, own_shape());
    BlockBuffer expected = buffer;
    expected.put(0, input(root_, 0, total_));
    if (is_root_) buffer = expected;
    MPI_Bcast(buffer.data(), buffer.count(), buffer.type(), root_, comm_);
    EXPECT_TRUE(buffer.equals(expected));
  }

  void gather() { gather_to(false); }
  void all_gather() { gather_to(true); }

  void scatter() {
    BlockBuffer sent = blocks(0, false);
    for (int to = 0; is_root_ && to < size_; ++to) sent.put(to, input(root_, to, length(to, 0)));
    const BlockBuffer original = sent;
    BlockBuffer got = single(length(rank_, 0), own_shape());
    BlockBuffer expected = got;
    const bool is_in_place = is_in_place_ && is_root_;
    if (!is_in_place) expected.put(0, input(root_, rank_, length(rank_, 0)));
    void* target = is_in_place ? MPI_IN_PLACE : got.data();
    if (varies_) {
      MPI_Scatterv(sent.data(), sent.counts(), sent.displacements(), sent.type(), target, got.count(),
                   got.type(), root_, comm_);
    } else {
      MPI_Scatter(sent.data(), sent.count(), sent.type(), target, got.count(), got.type(), root_, comm_);
    }
    EXPECT_TRUE(got.equals(expected));
    EXPECT_TRUE(sent.equals(original));
  }

  void all_to_all() {
    const bool has_types = varies_ && dice_.percent(50);
    BlockBuffer sent = blocks(rank_, has_types);
    BlockBuffer got = blocks(rank_, has_types);
    BlockBuffer expected = got;
    for (int other = 0; other < size_; ++other) {
      (is_in_place_ ? got : sent).put(other, input(rank_, other, length(rank_, other)));
      expected.put(other, input(other, rank_, length(rank_, other)));
    }
    const void* source = is_in_place_ ? MPI_IN_PLACE : sent.data();
    if (has_types) {
      MPI_Alltoallw(source, sent.counts(), sent.displacements(), sent.types(), got.data(), got.counts(),
                    got.displacements(), got.types(), comm_);
    } else if (varies_) {
      MPI_Alltoallv(source, sent.counts(), sent.displacements(), sent.type(), got.data(), got.counts(),
                    got.displacements(), got.type(), comm_);
    } else {
      MPI_Alltoall(source, sent.count(), sent.type(), got.data(), got.count(), got.type(), comm_);
    }
    EXPECT_TRUE(got.equals(expected));
  }

  void reduce() {
    is_in_place_ = is_in_place_ && is_root_;
    check_reduction(total_, {0, is_root_ ? total_ : 0, size_},
                    [&](auto... arguments) { MPI_Reduce(arguments..., root_, comm_); });
  }

  void all_reduce() {
    check_reduction(total_, {0, total_, size_},
                    [&](auto... arguments) { MPI_Allreduce(arguments..., comm_); });
  }

  void scan() {
    check_reduction(total_, {0, total_, rank_ + 1},
                    [&](auto... arguments) { MPI_Scan(arguments..., comm_); });
  }

  void exclusive_scan() {
    check_reduction(total_, {0, rank_ == 0 ? 0 : total_, rank_},
                    [&](auto... arguments) { MPI_Exscan(arguments..., comm_); });
  }

  void reduce_scatter() {
    std::vector<int> counts = lengths(0);
    const int whole = std::reduce(counts.begin(), counts.end());
    const Result ours{std::reduce(counts.begin(), counts.begin() + rank_), counts[rank_], size_};
    check_reduction(whole, ours, [&](const void* source, void* target, int, MPI_Datatype type, MPI_Op op) {
      const Shape& shape = *std::ranges::find(shapes(), type, &Shape::type);
      for (int& count : counts) count /= static_cast<int>(shape.offsets.size());
      if (varies_) {
        MPI_Reduce_scatter(source, target, counts.data(), type, op, comm_);
      } else {
        MPI_Reduce_scatter_block(source, target, counts[0], type, op, comm_);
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
    const int share = (total_ / unit_ + size_ - 1) / size_;
    if (!varies_) return share * unit_;
    sim::Dice dice(seed_ << 20 | std::min(one, other) << 10 | std::max(one, other));
    return dice.percent(20) ? 0 : static_cast<int>(dice.below(2 * share + 1)) * unit_;
  }

  [[nodiscard]] std::vector<int> lengths(int other) const {
    std::vector<int> all(size_);
    for (int rank = 0; rank < size_; ++rank) all[rank] = length(rank, other);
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
    BlockBuffer sent = single(length(rank_, 0), own_shape());
    BlockBuffer got = blocks(0, false);
    BlockBuffer expected = got;
    (is_in_place ? got : sent).put(is_in_place ? rank_ : 0, input(rank_, 0, length(rank_, 0)));
    for (int from = 0; is_target && from < size_; ++from) expected.put(from, input(from, 0, length(from, 0)));

    const void* source = is_in_place ? MPI_IN_PLACE : sent.data();
    if (is_everyone && varies_) {
      MPI_Allgatherv(source, sent.count(), sent.type(), got.data(), got.counts(), got.displacements(),
                     got.type(), comm_);
    } else if (is_everyone) {
      MPI_Allgather(source, sent.count(), sent.type(), got.data(), got.count(), got.type(), comm_);
    } else if (varies_) {
      MPI_Gatherv(source, sent.count(), sent.type(), got.data(), got.counts(), got.displacements(),
                  got.type(), root_, comm_);
    } else {
      MPI_Gather(source, sent.count(), sent.type(), got.data(), got.count(), got.type(), root_, comm_);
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
    sent.put(0, input(rank_, 0, length));
    const BlockBuffer original = sent;
    if (is_in_place_) got = sent;

    Words reduced = input(0, 0, result.length, result.first);
    for (int from = 1; from < result.ranks; ++from) {
      std::ranges::transform(reduced, input(from, 0, result.length, result.first), reduced.begin(),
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
  std::uint64_t seed_;
  int root_;
  MPI_Op user_sum_;
  MPI_Op composition_;
  int rank_ = rank_in(comm_);
  int size_ = size_of(comm_);
  bool is_root_ = rank_ == root_;
  sim::Dice dice_{seed_};
  sim::Dice own_dice_{~seed_ * 1000 + rank_};
  bool is_plain_ = dice_.percent(50);
  bool is_in_place_ = dice_.percent(35);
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
  void play(MPI_Comm comm, int first_round, int count) const {
    auto collectives = std::to_array<Collective>({{"barrier", &Step::barrier},
                                                  {"broadcast", &Step::broadcast},
                                                  {"gather", &Step::gather},
                                                  {"scatter", &Step::scatter},
                                                  {"all_gather", &Step::all_gather},
                                                  {"all_to_all", &Step::all_to_all},
                                                  {"reduce", &Step::reduce},
                                                  {"all_reduce", &Step::all_reduce},
                                                  {"scan", &Step::scan},
                                                  {"exclusive_scan", &Step::exclusive_scan},
                                                  {"reduce_scatter", &Step::reduce_scatter}});
    for (int round = first_round; round < first_round + count; ++round) {
      sim::Dice(round).shuffle(collectives);
      for (std::uint64_t seed = (size * 10'000 + round) * collectives.size();
           const auto& [name, call] : collectives) {
        Step step(comm, seed++, round % size_of(comm), user_sum, composition);
        SCOPED_TRACE(name + (", " + step.describe()));
        (step.*call)();
        if (HasFailure()) return;
      }
    }
  }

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

}  // namespace
}  // namespace weft::test
