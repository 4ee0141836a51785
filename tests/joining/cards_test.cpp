// What a rank makes of the cards that the others join its job with.

#include <gmock/gmock.h>

#include "joining/joining.hpp"

namespace weft::joining {
namespace {

// The other rank's card is a copy of ours, once `forge` has changed it.
struct ForgingJob final : bootstrap::Job {
  explicit ForgingJob(void (*change)(Blob&)) : forge(change) {}

  [[nodiscard]] const bootstrap::Place& place() const noexcept override { return own_place; }
  Result<std::vector<Blob>> exchange(Bytes ours) override {
    std::vector cards(2, Blob(ours.begin(), ours.end()));
    forge(cards[1]);
    return cards;
  }
  std::atomic<std::uint32_t>& track_calls(std::string_view /*names*/) override { return call; }
  void leave() noexcept override {}
  [[noreturn]] void end_job(const bootstrap::Abort& /*cause*/) noexcept override { std::abort(); }

  void (*forge)(Blob&);
  bootstrap::Place own_place{.size = 2};
  std::atomic<std::uint32_t> call = 0;
};

std::string objection_to_card(void (*forge)(Blob&)) {
  ForgingJob job(forge);
  const auto engine = make_engine(options_for(job.place(), {}), {}).value();
  const Result<std::vector<Blob>> greetings = meet(job, *engine, "MPI", Blob(4));
  return greetings ? "" : greetings.error().message;
}

// Its id follows the face and two sizes.
void give_another_engine(Blob& card) { card[11] ^= std::byte{1}; }

TEST(JoinCard, ThatIsCutShortIsRefused) {
  EXPECT_EQ(objection_to_card(give_another_engine), "");
  EXPECT_EQ(objection_to_card([](Blob& card) {
              give_another_engine(card);
              card.pop_back();
            }),
            "the card that rank 1 has joined with is cut short");
}

TEST(JoinCard, WithTheEngineOfAnotherRankIsRefused) {
  EXPECT_EQ(objection_to_card([](Blob& /*card*/) {}), "ranks 0 and 1 have joined with the same engine");
}

}  // namespace
}  // namespace weft::joining
