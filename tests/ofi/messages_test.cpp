#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "ofi/party.hpp"
#include "support/hosts.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

void receive_into(const Party& party, std::string& buffer, std::uint64_t tag,
                  fi_addr_t from = FI_ADDR_UNSPEC) {
  must(fi_trecv(party.endpoint, buffer.data(), buffer.size(), nullptr, from, tag, 0, &buffer));
}

void send_with(const Party& party, std::string& text, std::uint64_t tag, std::uint64_t flags) {
  const iovec part{text.data(), text.size()};
  const fi_msg_tagged message{.msg_iov = &part, .iov_count = 1, .tag = tag, .context = &text};
  must(fi_tsendmsg(party.endpoint, &message, flags));
}

class Messages : public Pair {
 protected:
  Messages() : Pair(with(FI_DIRECTED_RECV | FI_SOURCE)) {}

  Done look(std::uint64_t tag, std::uint64_t flags, std::string* into = nullptr) {
    const iovec part = into != nullptr ? iovec{into->data(), into->size()} : iovec{};
    const fi_msg_tagged message{
        .msg_iov = &part, .iov_count = 1, .addr = FI_ADDR_UNSPEC, .tag = tag, .context = this};
    must(fi_trecvmsg(far.endpoint, &message, flags));
    return far.received();
  }
};
ON_EACH_LINK(Messages);

TEST_P(Messages, OfAnySizeArriveWholeFromVectorsIntoVectors) {
  for (const std::size_t size : {0, 3, 4096, 70'000, 600'000}) {
    std::string text = text_of(size);
    std::string buffer(size, ' ');
    const iovec from[]{{text.data(), size / 3}, {nullptr, 0}, {text.data() + size / 3, size - size / 3}};
    const iovec into[]{{buffer.data(), size / 2}, {buffer.data() + size / 2, size - size / 2}};
    must(fi_sendv(near.endpoint, from, nullptr, 3, 0, &text));
    must(fi_recvv(far.endpoint, into, nullptr, 2, FI_ADDR_UNSPEC, &buffer));
    const Done done = far.received();
    EXPECT_EQ(std::tuple(done.op_context, done.flags, done.len, done.source),
              std::tuple(&buffer, FI_MSG | FI_RECV, size, 0));
    EXPECT_TRUE(buffer == text);
    EXPECT_EQ(near.sent().op_context, &text);
  }
}

TEST_P(Messages, KeepTheirWholeTagAndCompletionDataWhateverTheOrderOfReceiving) {
  const std::uint64_t values[]{0, 7, 0x7FFF'FFFE, 0x7FFF'FFFF, 0x0123'4567'89AB'CDEF, UINT64_MAX};
  for (const std::uint64_t value : values) must(fi_tinjectdata(near.endpoint, "x", 1, value, 0, ~value));
  must(fi_injectdata(near.endpoint, "x", 1, UINT64_MAX, 0));
  std::string buffer(1, ' ');
  must(fi_recv(far.endpoint, buffer.data(), 1, nullptr, 0, nullptr));
  EXPECT_EQ(far.received().data, UINT64_MAX);
  for (const int index : {5, 3, 4, 0, 2, 1}) {
    receive_into(far, buffer, ~values[index]);
    const Done done = far.received();
    EXPECT_EQ(std::tuple(done.flags, done.tag, done.data),
              std::tuple(FI_TAGGED | FI_RECV | FI_REMOTE_CQ_DATA, ~values[index], values[index]));
  }
  EXPECT_TRUE(Party::is_empty(near.transmits));
}

TEST_P(Messages, CanBePeekedAtClaimedAndDiscarded) {
  for (const std::uint64_t tag : {1, 2, 3}) must(fi_tinject(near.endpoint, "abc", tag, 0, tag));
  std::string last = "z";
  send_with(near, last, 9, FI_DELIVERY_COMPLETE);
  ASSERT_EQ(near.sent().err, 0);  // So all are there, though nothing has been received.
  EXPECT_EQ(look(4, FI_PEEK).err, FI_ENOMSG);
  EXPECT_EQ(look(1, FI_PEEK).len, 1);
  EXPECT_EQ(look(1, FI_PEEK | FI_DISCARD).len, 1);
  EXPECT_EQ(look(1, FI_PEEK).err, FI_ENOMSG);
  EXPECT_EQ(look(3, FI_PEEK | FI_CLAIM).len, 3);
  EXPECT_EQ(look(3, FI_PEEK).err, FI_ENOMSG);
  std::string buffer(3, ' ');
  EXPECT_EQ(look(3, FI_CLAIM, &buffer).err, 0);
  EXPECT_EQ(buffer, "abc");
  EXPECT_EQ(look(2, FI_PEEK | FI_CLAIM).len, 2);
  EXPECT_EQ(look(2, FI_CLAIM | FI_DISCARD).err, 0);
}

TEST_P(Messages, ThatWaitForAMatchHoldUpAFencedOne) {
  std::string first = "a";
  std::string fenced = "b";
  must(fi_tinject(near.endpoint, "", 0, 0, 0));
  send_with(near, first, 1, FI_MATCH_COMPLETE);
  send_with(near, fenced, 2, FI_FENCE);
  while (look(1, FI_PEEK).err != 0) {
  }
  EXPECT_TRUE(Party::is_empty(near.transmits));
  EXPECT_EQ(look(2, FI_PEEK).err, FI_ENOMSG);
  std::string buffer(1, ' ');
  receive_into(far, buffer, 1);
  EXPECT_EQ(near.sent().op_context, &first);
  EXPECT_EQ(near.sent().op_context, &fenced);
}

TEST_P(Messages, ADirectedReceiveTakesOnlyItsSourceAndCanBeCancelled) {
  const Party third;
  third.meet(far.name());
  const fi_addr_t thirds = far.meet(third.name());
  std::string directed(1, ' ');
  std::string any(1, ' ');
  receive_into(far, directed, 5, 0);
  receive_into(far, any, 5);
  must(fi_tinject(third.endpoint, "t", 1, 0, 5));
  const Done done = far.received();
  EXPECT_EQ(std::tuple(done.op_context, done.source), std::tuple(&any, thirds));
  must(fi_cancel(&far.endpoint->fid, &directed));
  const Done cancelled = far.received();
  EXPECT_EQ(std::tuple(cancelled.op_context, cancelled.err), std::tuple(&directed, FI_ECANCELED));
}

TEST_P(Messages, ATruncatedOneIsAnErrorThatKeepsItsPlace) {
  std::string buffers[]{"..", "..", ".."};
  for (std::string& buffer : buffers) receive_into(far, buffer, 0);
  for (const std::size_t size : {1, 5, 2}) must(fi_tinject(near.endpoint, "abcde", size, 0, 0));
  EXPECT_EQ(far.received().len, 1);
  const Done cut = far.received();
  EXPECT_EQ(std::tuple(cut.err, cut.len, cut.olen), std::tuple(FI_ETRUNC, 2, 3));
  EXPECT_EQ(cut.why, "a message of 5 bytes met a buffer of 2");
  EXPECT_EQ(far.received().op_context, &buffers[2]);
}

TEST_P(Messages, FillOneMultiReceiveBufferAfterAnother) {
  const std::size_t least = 2;
  must(fi_setopt(&far.endpoint->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &least, sizeof least));
  std::string buffers[]{".......", "...."};
  for (std::string& buffer : buffers) {
    const iovec part{buffer.data(), buffer.size()};
    const fi_msg message{.msg_iov = &part, .iov_count = 1, .addr = FI_ADDR_UNSPEC, .context = &buffer};
    must(fi_recvmsg(far.endpoint, &message, FI_MULTI_RECV));
  }
  for (const char* text : {"aa", "bb", "cc", "dd", "ee"}) must(fi_inject(near.endpoint, text, 2, 0));
  for (char* place : {buffers[0].data(), &buffers[0][2], &buffers[0][4], buffers[1].data(), &buffers[1][2]}) {
    const Done done = far.received();
    EXPECT_EQ(done.buf, place);
    EXPECT_EQ((done.flags & FI_MULTI_RECV) != 0, *place == 'c' || *place == 'e');
  }
  EXPECT_THAT(buffers, testing::ElementsAre("aabbcc.", "ddee"));
}

TEST_P(Messages, ToAClosedEndpointFailAndReachTheNextWithItsName) {
  std::string text = text_of(1 << 20);
  must(fi_tinject(near.endpoint, "", 0, 0, 1));
  while (look(1, FI_PEEK).err != 0) {
  }
  *static_cast<sockaddr_in*>(far.info->src_addr) = far.name();
  far.close(&far.endpoint->fid);
  send_with(near, text, 0, 0);
  // Unless the news has come first, the other side may still take the message, to throw it away.
  for (int error = near.sent().err; error != FI_EHOSTUNREACH; error = near.sent().err)
    send_with(near, text, 0, 0);
  far.endpoint = far.open_endpoint();
  std::string buffer(text.size(), ' ');
  receive_into(far, buffer, 0);
  send_with(near, text, 0, 0);
  EXPECT_EQ(far.received().len, text.size());
  EXPECT_EQ(near.sent().err, 0);
}

TEST_P(Messages, AReceiveThatIsDirectedAtAnEndpointEndsWhenThatCloses) {
  std::string buffers[]{".", "."};
  for (std::string& buffer : buffers) receive_into(far, buffer, 1, 0);
  must(fi_tinject(near.endpoint, "a", 1, 0, 1));
  near.close(&near.endpoint->fid);
  EXPECT_EQ(far.received().err, 0);
  const Done ended = far.received();
  EXPECT_EQ(std::tuple(ended.op_context, ended.err), std::tuple(&buffers[1], FI_ENOTCONN));
  EXPECT_THAT(ended.why, HasSubstr("it has closed its endpoint"));
}

TEST(Strangers, CanBeAnsweredThroughTheErrorEntry) {
  const Party server(with(FI_SOURCE | FI_SOURCE_ERR));
  const Party client;
  std::string request(2, ' ');
  std::string reply(2, ' ');
  receive_into(server, request, 0);
  receive_into(client, reply, 0);
  must(fi_tinject(client.endpoint, "hi", 2, client.meet(server.name()), 0));
  const Done unknown = server.received();
  ASSERT_EQ(std::tuple(unknown.err, unknown.err_data_size, request),
            std::tuple(FI_EADDRNOTAVAIL, sizeof(sockaddr_in), "hi"));
  const fi_addr_t address = server.meet(*static_cast<const sockaddr_in*>(unknown.err_data));
  must(fi_tinject(server.endpoint, "ho", 2, address, 0));
  EXPECT_EQ(client.received().err, 0);
  EXPECT_EQ(reply, "ho");
  receive_into(server, request, 0);
  must(fi_tinject(client.endpoint, "hi", 2, 0, 0));
  const Done known = server.received();
  EXPECT_EQ(std::tuple(known.err, known.source), std::tuple(0, address));
}

TEST(Strangers, WithAnotherKeyAreToldWhichFileToCopy) {
  const Party server;
  const std::string ours = ::getenv("WEFT_KEY_FILE");
  const std::string theirs = ours + "-other";
  ::setenv("WEFT_KEY_FILE", theirs.c_str(), 1);
  const Party client;
  ::setenv("WEFT_KEY_FILE", ours.c_str(), 1);
  ::unlink(theirs.c_str());
  must(fi_inject(client.endpoint, "", 0, client.meet(server.name())));
  const Done refused = client.sent();
  EXPECT_EQ(refused.err, FI_EACCES);
  EXPECT_THAT(refused.why, HasSubstr(theirs));
}

/// Its names are those of this host's addresses.
class Names : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string obstacle = Hosts::obstacle(); !obstacle.empty()) GTEST_SKIP() << obstacle;
    hosts.emplace(1);
  }

  static fid_ep* open_on_every_address(Party& party, std::uint16_t port) {
    *static_cast<sockaddr_in*>(party.info->src_addr) = {.sin_family = AF_INET, .sin_port = htons(port)};
    return party.open_endpoint();
  }

  std::optional<Hosts> hosts;
};

TEST_F(Names, ACallerIsKnownByAnyOfThemWhetherItsCallOrTheReceiveComesFirst) {
  for (const bool calls_first : {false, true}) {
    const Party server(with(FI_DIRECTED_RECV | FI_SOURCE));
    Party client;
    fid_ep* caller = open_on_every_address(client, 0);
    sockaddr_in alias = Party::name_of(&caller->fid);
    ASSERT_NE(std::exchange(alias.sin_addr.s_addr, htonl(INADDR_LOOPBACK)), htonl(INADDR_LOOPBACK));
    client.meet(server.name());
    std::string buffer = ".";
    if (calls_first) {
      must(fi_tsend(caller, "a", 1, nullptr, 0, 1, nullptr));
      ASSERT_EQ(client.sent().err, 0);
    }
    const fi_addr_t address = server.meet(alias);
    receive_into(server, buffer, 1, address);
    if (!calls_first) must(fi_tinject(caller, "a", 1, 0, 1));
    EXPECT_EQ(server.received().source, address);
  }
}

/// Another process with a party of its own, which has ours at address 0.
class Processes : public OnLinks {
 protected:
  void start(const std::function<void(Party&)>& part) {
    int down[2];
    int up[2];
    must(::pipe(down) | ::pipe(up));
    std::fflush(nullptr);
    child = ::fork();
    if (child == 0) ::alarm(60);
    ours.emplace(with(FI_DIRECTED_RECV));
    sockaddr_in name = ours->name();
    must(::write(child == 0 ? up[1] : down[1], &name, sizeof name));
    must(::read(child == 0 ? down[0] : up[0], &name, sizeof name));
    for (const int end : {down[0], down[1], up[0], up[1]}) ::close(end);
    ours->meet(name);
    if (child != 0) return;
    part(*ours);
    std::exit(0);  // With everything open.
  }

  pid_t child = 0;
  std::optional<Party> ours;
};
ON_EACH_LINK(Processes);

TEST_P(Processes, AnInjectedSendJustBeforeExitStillArrives) {
  start([](Party& party) { must(fi_tinject(party.endpoint, "last", 4, 0, 1)); });
  ASSERT_EQ(::waitpid(child, nullptr, 0), child);
  std::string buffer(4, ' ');
  receive_into(*ours, buffer, 1);
  EXPECT_EQ(ours->received().err, 0);
  EXPECT_EQ(buffer, "last");
}

TEST_P(Processes, SoDoMoreOfThemThanTheReceiverHasRoomFor) {
  constexpr int count = 300;
  const std::string text = text_of(4096);
  start([&](Party& party) {
    for (int tag = 0; tag < count; ++tag) must(fi_tinject(party.endpoint, text.data(), text.size(), 0, tag));
  });
  for (int tag = count; tag-- > 0;) {
    std::string buffer(text.size(), ' ');
    receive_into(*ours, buffer, tag);
    ASSERT_EQ(ours->received().err, 0);
    ASSERT_EQ(buffer, text);
  }
  EXPECT_EQ(::waitpid(child, nullptr, 0), child);
}

TEST_P(Processes, ASuccessorOfADeadPeerIsAnsweredUnderItsName) {
  start([](Party& party) {
    must(fi_tinject(party.endpoint, "", 0, 0, 1));
    ::pause();
  });
  std::string buffer(1, ' ');
  receive_into(*ours, buffer, 1);
  ASSERT_EQ(ours->received().err, 0);
  Party successor;
  std::size_t size = sizeof(sockaddr_in);
  must(fi_av_lookup(ours->addresses, 0, successor.info->src_addr, &size));
  ::kill(child, SIGKILL);
  ASSERT_EQ(::waitpid(child, nullptr, 0), child);
  successor.endpoint = successor.open_endpoint();
  must(fi_tinject(successor.endpoint, "", 0, successor.meet(ours->name()), 1));
  receive_into(*ours, buffer, 1);
  ASSERT_EQ(ours->received().err, 0);
  must(fi_tinject(ours->endpoint, "x", 1, 0, 2));
  receive_into(successor, buffer, 2);
  EXPECT_EQ(successor.received().len, 1);
}

TEST_P(Processes, ADeadPeerGivesErrorCompletions) {
  start([](Party& party) {
    must(fi_tinject(party.endpoint, "", 0, 0, 1));
    ::pause();
  });
  std::string buffer(1, ' ');
  receive_into(*ours, buffer, 1, 0);
  ASSERT_EQ(ours->received().err, 0);
  fid_cntr* counter = ours->open_counter();
  must(fi_ep_bind(ours->endpoint, &counter->fid, FI_SEND));
  std::string unmatched = text_of(1 << 20);
  send_with(*ours, unmatched, 2, 0);
  receive_into(*ours, buffer, 1, 0);
  ::kill(child, SIGKILL);
  ASSERT_EQ(::waitpid(child, nullptr, 0), child);

  const Done lost = ours->sent();
  EXPECT_EQ(lost.err, FI_ECONNRESET);
  EXPECT_THAT(lost.why, HasSubstr("127.0.0.1:"));
  EXPECT_EQ(fi_cntr_wait(counter, 1, -1), -FI_EAVAIL);
  EXPECT_EQ(ours->received().err, FI_ECONNRESET);
  receive_into(*ours, buffer, 1, 0);
  EXPECT_EQ(ours->received().err, FI_ECONNRESET);
  EXPECT_EQ(fi_inject(ours->endpoint, "", 0, 0), 0);
  EXPECT_EQ(ours->sent().err, FI_EHOSTUNREACH);
}

}  // namespace
}  // namespace weft::test
