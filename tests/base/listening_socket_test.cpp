#include "base/listening_socket.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/pinned.hpp"
#include "base/unix_socket.hpp"

namespace weft {
namespace {

/// Holds every descriptor that the process could still have.
class Hoard : Pinned {
 public:
  explicit Hoard(int any_fd) {
    ::getrlimit(RLIMIT_NOFILE, &usual_);
    const rlimit low{64, usual_.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &low);
    while (Fd copy{::dup(any_fd)}) held_.push_back(std::move(copy));
  }
  ~Hoard() { ::setrlimit(RLIMIT_NOFILE, &usual_); }

  void give_up_one() { held_.pop_back(); }

 private:
  rlimit usual_{};
  std::vector<Fd> held_;
};

struct AListeningSocket : testing::Test {
  std::string name = fmt::format("weft/test/listening/{}", ::getpid());
  ListeningSocket listener{listen_unix(name).value()};
};

TEST_F(AListeningSocket, TakesEachCallerOnce) {
  const Fd caller = connect_unix(name).value();
  EXPECT_TRUE(listener.accept().value());
  EXPECT_FALSE(listener.accept().value());
}

TEST_F(AListeningSocket, SendsCallersAwayWhileItHasNoDescriptor) {
  const Fd first = connect_unix(name).value();
  const Fd second = connect_unix(name).value();
  std::vector<Result<Fd>> outcomes;
  {
    const Hoard hoard(first.get());
    for (int call = 0; call < 3; ++call) outcomes.push_back(listener.accept());
  }
  EXPECT_FALSE(outcomes[0]);
  EXPECT_FALSE(outcomes[1]);
  EXPECT_FALSE(outcomes[2].value());
  EXPECT_FALSE(is_readable(listener.get()));
  char byte = 0;
  EXPECT_EQ(::recv(first.get(), &byte, 1, 0), 0);
  EXPECT_EQ(::recv(second.get(), &byte, 1, 0), 0);
}

TEST_F(AListeningSocket, ThatWasMadeInAShortageStillSendsCallersAwayInTheNext) {
  const std::string other = name + "/other";
  Fd socket = listen_unix(other).value();
  std::optional<ListeningSocket> latecomer;
  {
    const Hoard hoard(listener.get());
    latecomer.emplace(std::move(socket));
  }
  const Fd first = connect_unix(other).value();
  const Fd second = connect_unix(other).value();
  EXPECT_TRUE(latecomer->accept().value());
  {
    const Hoard hoard(listener.get());
    std::ignore = latecomer->accept();
  }
  EXPECT_FALSE(is_readable(latecomer->get()));
}

TEST_F(AListeningSocket, ThatCannotEvenSendACallerAwayDoesNotLetItsWatcherSpin) {
  const std::string other = name + "/other";
  Fd socket = listen_unix(other).value();
  const Fd caller = connect_unix(other).value();
  int refusals = 0;
  const auto start = std::chrono::steady_clock::now();
  {
    const Hoard hoard(listener.get());
    ListeningSocket latecomer(std::move(socket));
    while (refusals < 50 && !latecomer.accept()) ++refusals;
  }
  EXPECT_EQ(refusals, 50);
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(50));
}

TEST_F(AListeningSocket, GivesACallerTheRoomThatItsOwnerMakes) {
  const Fd caller = connect_unix(name).value();
  Result<Fd> taken;
  {
    Hoard hoard(caller.get());
    taken = listener.accept([&] { hoard.give_up_one(); });
  }
  EXPECT_TRUE(taken.value());
}

}  // namespace
}  // namespace weft
