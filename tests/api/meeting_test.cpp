// How endpoints find each other, whom they admit, and what they say when a peer is lost.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <future>

#include "api/user.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

class Meeting : public testing::Test {
 protected:
  static std::string link_of(const Endpoint& server) {
    const Endpoint client = Endpoint::open().value();
    const Peer peer = client.connect(server.address()).value();
    EXPECT_EQ(client.connect(server.address()).value(), peer);
    client.flush(peer).value();
    return std::string(client.link_to(peer));
  }

  User user;
  const std::string key_file = user.home + "/.config/weft/key";
};

TEST_F(Meeting, LocalPeersGetSharedMemoryAndOthersTcp) {
  for (const char* address : {"tcp://127.0.0.1:0", "TCP://localhost:0", "tcp://[::1]:0"}) {
    ::unsetenv("WEFT_PRETEND_HOST");
    const Endpoint server = Endpoint::listen(address).value();
    EXPECT_THAT(server.address(), testing::MatchesRegex("tcp://.+:[1-9][0-9]*"));
    EXPECT_EQ(link_of(server), "shm");
    ::setenv("WEFT_PRETEND_HOST", "far", 1);
    EXPECT_EQ(link_of(server), "tcp");
  }
}

TEST_F(Meeting, APortIsTakenWhileItsListenerLivesAndFreeAtOnceAfter) {
  std::optional<Endpoint> server = Endpoint::listen(free_port).value();
  const std::string address = server->address();
  EXPECT_EQ(link_of(*server), "shm");
  EXPECT_TRUE(fails(Endpoint::listen(address), Errc::system, "in use"));
  server.reset();
  EXPECT_EQ(link_of(Endpoint::listen(address).value()), "shm");
}

TEST_F(Meeting, ABadOrDeadAddressIsNamed) {
  const Endpoint client = Endpoint::open().value();
  for (const char* address : {"", "127.0.0.1:1", "tcp://127.0.0.1", "tcp://:1", "tcp://127.0.0.1:65536",
                              "tcp://127.0.0.1:1/", "tcp://::1:1", "udp://127.0.0.1:1"}) {
    EXPECT_TRUE(fails(client.connect(address), Errc::invalid, "tcp://host:7000"));
    EXPECT_TRUE(fails(Endpoint::listen(address), Errc::invalid, address));
  }
  const std::string gone = Endpoint::listen(free_port).value().address();
  EXPECT_TRUE(fails(client.connect(gone), Errc::unreachable, "refused"));
}

TEST_F(Meeting, AnRdmaAddressNeverFallsBackToTcp) {
  ::setenv("WEFT_LINKS", "tcp", 1);
  EXPECT_TRUE(fails(Endpoint::listen("RDMA://127.0.0.1:0"), Errc::invalid, "needs an RDMA device"));
  const Endpoint server = Endpoint::listen(free_port).value();
  EXPECT_TRUE(
      fails(Endpoint::open().value().connect("rdma" + server.address().substr(3)), Errc::unreachable));
}

TEST_F(Meeting, AServerThatForgetsItsClientsReusesTheirNumbers) {
  const Endpoint server = Endpoint::listen(free_port).value();
  for (char round = 0; round < 5; ++round) {
    {
      const Endpoint client = Endpoint::open().value();
      client.send(client.connect(server.address()).value(), 1, round).value();
    }
    char word = 0;
    const Peer caller = server.receive(any_peer, 1, word).value().peer;
    EXPECT_EQ(std::pair(caller, word), std::pair(Peer{1}, round));
    EXPECT_TRUE(fails(server.receive(caller, 1, word), Errc::peer_closed));
    EXPECT_TRUE(server.forget(caller));
    EXPECT_TRUE(fails(server.forget(caller), Errc::invalid, "no such peer"));
  }
  EXPECT_TRUE(fails(server.forget(server.self()), Errc::invalid, "itself"));
}

TEST_F(Meeting, PeersWithNoLinkInCommonSaySo) {
  ::setenv("WEFT_LINKS", "shm", 1);
  const Endpoint server = Endpoint::listen(free_port).value();
  ::setenv("WEFT_LINKS", "tcp", 1);
  EXPECT_TRUE(fails(Endpoint::open().value().connect(server.address()), Errc::unreachable, "WEFT_LINKS"));
  ::setenv("WEFT_LINKS", "pigeon", 1);
  EXPECT_TRUE(fails(Endpoint::open(), Errc::invalid, "WEFT_LINKS=pigeon"));
}

TEST_F(Meeting, TheKeyIsMadeOnceAndForTheUserAlone) {
  std::array<std::future<Endpoint>, 4> starting;
  for (auto& one : starting)
    one = std::async(std::launch::async, [] { return Endpoint::listen(free_port).value(); });
  for (auto& one : starting) EXPECT_EQ(link_of(one.get()), "shm");
  EXPECT_EQ(fs::status(key_file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(std::distance(fs::directory_iterator(fs::path(key_file).parent_path()), {}), 1);
}

TEST_F(Meeting, AnotherKeyIsDeniedUntilTheFileIsCopied) {
  const Endpoint server = Endpoint::listen(free_port).value();
  const std::string other_file = user.home + "/other";
  ::setenv("WEFT_KEY_FILE", other_file.c_str(), 1);
  EXPECT_TRUE(
      fails(Endpoint::open().value().connect(server.address()), Errc::denied, "key file to " + other_file));
  fs::copy_file(key_file, other_file, fs::copy_options::overwrite_existing);
  EXPECT_EQ(link_of(server), "shm");
}

TEST_F(Meeting, AKeyFileThatIsOpenOrDamagedIsRefusedAndKept) {
  ASSERT_TRUE(Endpoint::open());
  fs::permissions(key_file, fs::perms::others_read, fs::perm_options::add);
  EXPECT_TRUE(fails(Endpoint::open(), Errc::denied, "chmod 600 " + key_file));
  fs::permissions(key_file, fs::perms::others_read, fs::perm_options::remove);
  for (const std::string& text :
       {std::string(), std::string(62, 'a'), std::string(66, 'a'), std::string(64, 'x')}) {
    std::ofstream(key_file) << text;
    EXPECT_TRUE(fails(Endpoint::open(), Errc::invalid, key_file));
    EXPECT_EQ(fs::file_size(key_file), text.size());
  }
  ::unsetenv("HOME");
  EXPECT_TRUE(fails(Endpoint::open(), Errc::invalid, "WEFT_KEY_FILE"));
}

TEST_F(Meeting, AProcessWithNoLauncherIsAJobOfOne) {
  const Endpoint job = Endpoint::join().value();
  EXPECT_EQ(std::pair(job.rank(), job.size()), std::pair(0U, 1U));
  EXPECT_TRUE(job.barrier());
  int number = 0;
  job.send(job.self(), 1, 42).value();
  EXPECT_EQ(job.receive(any_peer, 1, number).value().peer, job.self());
  EXPECT_EQ(number, 42);
  EXPECT_TRUE(fails(job.connect(free_port), Errc::invalid, "open()"));
  EXPECT_TRUE(fails(Endpoint::join(), Errc::invalid, "only once"));
  EXPECT_FALSE(fs::exists(key_file));
}

// Connects to the address that comes down the pipe, greets, and dies when it is answered.
[[noreturn]] void be_a_doomed_client(int pipe) {
  ::alarm(30);
  std::array<char, 100> address{};
  if (::read(pipe, address.data(), address.size() - 1) <= 0) ::_exit(1);
  const Endpoint client = Endpoint::open().value();
  const Peer server = client.connect(address.data()).value();
  char word = 0;
  client.send(server, 1, word).value();
  client.receive(server, 1, word).value();
  ::_exit(::raise(SIGKILL));
}

TEST_F(Meeting, AKilledClientFailsWhatInvolvesItAndNothingElse) {
  for (const char* link : {"shm", "tcp"}) {
    ::setenv("WEFT_LINKS", link, 1);
    std::array<int, 2> pipe{};
    ASSERT_EQ(::pipe(pipe.data()), 0);
    const pid_t child = ::fork();
    if (child == 0) be_a_doomed_client(pipe[0]);
    const Endpoint server = Endpoint::listen(free_port).value();
    ASSERT_GT(::write(pipe[1], server.address().data(), server.address().size()), 0);
    for (const int end : pipe) ::close(end);

    char word = 0;
    const Peer client = server.receive(any_peer, 1, word).value().peer;
    const Request from_anyone = server.start_receive(any_peer, 1, word);
    server.send(client, 1, 'x').value();
    const Result<Completion> lost = server.receive(client, 2, word);
    ASSERT_TRUE(fails(lost, Errc::peer_failed, "peer 1 has failed: "));
    EXPECT_EQ(lost.error().peer, client);
    EXPECT_TRUE(fails(server.flush(client), Errc::peer_failed, lost.error().message));
    EXPECT_EQ(::waitpid(child, nullptr, 0), child);

    const Endpoint next = Endpoint::open().value();
    next.send(next.connect(server.address()).value(), 1, 'y').value();
    EXPECT_EQ(from_anyone.wait().value().peer, Peer{2});
  }
}

}  // namespace
}  // namespace weft::test
