// How connections are made, refused and ended.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <span>
#include <thread>

#include "dat/rig.hpp"
#include "link/verbs/fake/cards.hpp"
#include "support/hosts.hpp"
#include "support/memory_cap.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

constexpr std::size_t long_size = 300'000;

template <class Holder>
std::string private_data_in(const Holder& holder) {
  return {static_cast<const char*>(holder.private_data), static_cast<std::size_t>(holder.private_data_size)};
}

class Connecting : public testing::Test {
 protected:
  // A qualifier of ours that nobody listens for.
  DAT_CONN_QUAL vacant_qualifier() {
    server.listen();
    must(::dat_psp_free(std::exchange(server.service_point, nullptr)));
    return server.qualifier;
  }

  Side client{only_over("shm")};
  Side server{only_over("shm")};
};

TEST_F(Connecting, CarriesPrivateDataBothWays) {
  const MemoryCap cap(64);
  call(client.endpoint, server.listen(), pattern(256, 1));
  EXPECT_EQ(state_of(client.endpoint), DAT_EP_STATE_ACTIVE_CONNECTION_PENDING);
  const auto arrival = next_event(server.callers).event_data.cr_arrival_event_data;
  EXPECT_EQ(arrival.sp_handle.psp_handle, server.service_point);
  EXPECT_EQ(arrival.conn_qual, server.qualifier);
  DAT_CR_PARAM request;
  must(::dat_cr_query(arrival.cr_handle, DAT_CR_FIELD_ALL, &request));
  EXPECT_EQ(private_data_in(request), pattern(256, 1));

  std::string reply = pattern(257, 2);
  EXPECT_THAT(::dat_cr_accept(arrival.cr_handle, server.endpoint, 257, reply.data()),
              has_type(DAT_INVALID_PARAMETER));
  must(::dat_cr_accept(arrival.cr_handle, server.endpoint, 256, reply.data()));
  EXPECT_EQ(private_data_in(client.expect_connection_event(DAT_CONNECTION_EVENT_ESTABLISHED)),
            pattern(256, 2));
  server.expect_connection_event(DAT_CONNECTION_EVENT_ESTABLISHED);
  DAT_EP_PARAM parameters;
  must(::dat_ep_query(client.endpoint, DAT_EP_FIELD_ALL, &parameters));
  EXPECT_EQ(parameters.ep_state, DAT_EP_STATE_CONNECTED);
  EXPECT_EQ(parameters.remote_port_qual, server.qualifier);
  EXPECT_EQ(parameters.ia_handle, client.adapter);

  must(::dat_ep_dup_connect(client.make_endpoint(), client.endpoint, patience, 0, nullptr,
                            DAT_QOS_BEST_EFFORT));
  must(::dat_cr_accept(server.next_caller(), server.make_endpoint(), 0, nullptr));
  client.expect_connection_event(DAT_CONNECTION_EVENT_ESTABLISHED);
}

TEST_F(Connecting, ARejectionFlushesReceivesAndAResetAllowsAnotherTry) {
  client.receive(client.enrol("-").local(0, 1), 7);
  call(client.endpoint, server.listen());
  must(::dat_cr_reject(server.next_caller(), 4, std::string("busy").data()));
  EXPECT_EQ(private_data_in(client.expect_connection_event(DAT_CONNECTION_EVENT_PEER_REJECTED)), "busy");
  expect_completion(client.receives, 7, 0, DAT_DTO_ERR_FLUSHED);
  EXPECT_EQ(state_of(client.endpoint), DAT_EP_STATE_DISCONNECTED);
  must(::dat_ep_reset(client.endpoint));
  connect(client, server);
}

TEST_F(Connecting, WaitsBrieflyForAServicePointAndIsThenRejected) {
  const DAT_CONN_QUAL qualifier = vacant_qualifier();
  call(client.endpoint, qualifier);
  client.expect_connection_event(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);

  must(::dat_ep_reset(client.endpoint));
  call(client.endpoint, qualifier);
  must(::dat_psp_create(server.adapter, qualifier, server.callers, DAT_PSP_CONSUMER_FLAG,
                        &server.service_point));
  must(::dat_cr_accept(server.next_caller(), server.endpoint, 0, nullptr));
  client.expect_connection_event(DAT_CONNECTION_EVENT_ESTABLISHED);
}

TEST_F(Connecting, TimesOutIfNobodyAnswers) {
  call(client.endpoint, server.listen(), "", 20'000);
  client.expect_connection_event(DAT_CONNECTION_EVENT_TIMED_OUT);
}

TEST_F(Connecting, AcceptingACallerThatHasGoneIsAnError) {
  call(client.endpoint, server.listen());
  DAT_CR_HANDLE caller = server.next_caller();
  must(::dat_ep_free(client.endpoint));
  must(::dat_cr_accept(caller, server.endpoint, 0, nullptr));
  server.expect_connection_event(DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
}

TEST_F(Connecting, QualifiersAreWiderThanPortsAndEachHasOneOwner) {
  const DAT_CONN_QUAL port = vacant_qualifier();
  const DAT_CONN_QUAL wide = port - 1024 + 64512 * DAT_CONN_QUAL{1'000'000};
  must(::dat_psp_create(server.adapter, wide, server.callers, DAT_PSP_CONSUMER_FLAG, &server.service_point));
  DAT_PSP_HANDLE second = nullptr;
  EXPECT_THAT(::dat_psp_create(client.adapter, wide, client.callers, DAT_PSP_CONSUMER_FLAG, &second),
              has_type(DAT_CONN_QUAL_IN_USE));
  call(client.make_endpoint(), port);
  client.expect_connection_event(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  server.qualifier = wide;
  connect(client, server);
}

TEST_F(Connecting, AReservedPointTakesOneCallerAndRequestsCanBeHandedToIt) {
  const DAT_CONN_QUAL qualifier = vacant_qualifier();
  DAT_RSP_HANDLE reserved = nullptr;
  must(::dat_rsp_create(server.adapter, qualifier, server.endpoint, server.callers, &reserved));
  EXPECT_THAT(::dat_ep_free(server.endpoint), has_type(DAT_INVALID_STATE));
  call(client.endpoint, server.listen());
  must(::dat_cr_handoff(server.next_caller(), qualifier));
  must(::dat_cr_accept(server.next_caller(), DAT_HANDLE_NULL, 0, nullptr));
  EXPECT_EQ(server.expect_connection_event(DAT_CONNECTION_EVENT_ESTABLISHED).ep_handle, server.endpoint);
  client.expect_connection_event(DAT_CONNECTION_EVENT_ESTABLISHED);

  call(client.make_endpoint(), qualifier);
  client.expect_connection_event(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  must(::dat_rsp_free(reserved));
  EXPECT_EQ(state_of(server.endpoint), DAT_EP_STATE_CONNECTED);
}

TEST_F(Connecting, RequestsBeyondTheDispatchersLengthAreRejected) {
  must(::dat_evd_resize(server.callers, 1));
  for (int count = 0; count < 2; ++count) call(client.make_endpoint(), server.listen());
  client.expect_connection_event(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  must(::dat_cr_reject(server.next_caller(), 0, nullptr));
  client.expect_connection_event(DAT_CONNECTION_EVENT_PEER_REJECTED);
}

TEST_F(Connecting, WithAnotherKeyIsRejectedAndSaysWhichFileToCopy) {
  const Side stranger({"WEFT_KEY_FILE=~/other-key"});
  testing::internal::CaptureStderr();
  call(stranger.endpoint, server.listen());
  stranger.expect_connection_event(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("/other-key"));
  EXPECT_TRUE(is_empty(server.callers));
}

TEST(Unreachable, IsAHostThatStaysSilent) {
  if (const std::string obstacle = Hosts::obstacle(); !obstacle.empty()) GTEST_SKIP() << obstacle;
  const Hosts hosts(1);
  hosts.cut(0);
  const Side client({"WEFT_HOST_TIMEOUT=1"});
  testing::internal::CaptureStderr();
  call(client.endpoint, 5000, "", DAT_TIMEOUT_INFINITE, Hosts::address(0));
  client.expect_connection_event(DAT_CONNECTION_EVENT_UNREACHABLE);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              HasSubstr(Hosts::address(0) + ":5000 cannot be reached"));
}

TEST(Mtu, IsDaplsUnlessWeftsIsSet) {
  const auto expect = [](const Variables& variables, ibv_mtu packet, const std::string& reported) {
    Variables all = only_over("verbs");
    all.insert(all.end(), variables.begin(), variables.end());
    Side client(all);
    Side server(only_over("verbs"));
    connect(client, server);
    EXPECT_EQ(fake::controls().last_connected.path_mtu, packet);
    DAT_PROVIDER_ATTR provider{};
    must(::dat_ia_query(client.adapter, nullptr, 0, nullptr, DAT_PROVIDER_FIELD_ALL, &provider));
    std::vector<std::string> named;
    for (const auto& [name, value] :
         std::span(provider.provider_specific_attr, provider.num_provider_specific_attr))
      named.push_back(name + std::string("=") + value);
    EXPECT_THAT(named, testing::Contains("DAT_IB_TRANSPORT_MTU=" + reported));
  };
  expect({}, IBV_MTU_4096, "4096");
  expect({"DAPL_IB_MTU=1024"}, IBV_MTU_1024, "1024");
  expect({"DAPL_IB_MTU=1024", "WEFT_MTU=2048"}, IBV_MTU_2048, "2048");

  DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
  DAT_IA_HANDLE adapter = nullptr;
  testing::internal::CaptureStderr();
  EXPECT_THAT(open_adapter({"DAPL_IB_MTU=1500"}, async, adapter), has_type(DAT_INVALID_PARAMETER));
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("DAPL_IB_MTU=1500: expected one of"));
}

using Ending = Connected;
INSTANTIATE_TEST_SUITE_P(Over, Ending, every_link, by_name);

TEST_P(Ending, AbruptlyFlushesAllThatIsPendingAndAllThatIsPostedLater) {
  const Memory& memory = client.enrol(std::string(long_size, 'x'));
  client.receive(memory.local(0, 1), 1);
  client.send(memory.local(0, long_size), 2);
  client.send(memory.local(0, 1), 3, DAT_COMPLETION_SUPPRESS_FLAG);
  must(::dat_ep_disconnect(client.endpoint, DAT_CLOSE_ABRUPT_FLAG));
  client.expect_connection_event(DAT_CONNECTION_EVENT_DISCONNECTED);
  server.expect_connection_event(DAT_CONNECTION_EVENT_DISCONNECTED);
  client.receive(memory.local(0, 1), 4);
  client.send(memory.local(0, 1), 5);
  for (const int number : {1, 4}) expect_completion(client.receives, number, 0, DAT_DTO_ERR_FLUSHED);
  for (const int number : {2, 3, 5}) expect_completion(client.requests, number, 0, DAT_DTO_ERR_FLUSHED);
  must(::dat_ep_disconnect(server.endpoint, DAT_CLOSE_ABRUPT_FLAG));
  EXPECT_TRUE(is_empty(server.connections));

  // Nothing of the old connection comes into the new one.
  for (const Side* side : {&client, &server}) must(::dat_ep_reset(side->endpoint));
  connect(client, server);
  server.receive(server.enrol("--").local(0, 2), 6);
  client.send(memory.local(0, 2), 7);
  expect_completion(server.receives, 6, 2);
}

TEST_P(Ending, GracefullyFinishesTheRequestsFirst) {
  const Memory& source = client.enrol(pattern(long_size, 1));
  const Memory& target = server.enrol(std::string(long_size, '-'));
  client.send(source.local(0, long_size), 1);
  must(::dat_ep_disconnect(client.endpoint, DAT_CLOSE_GRACEFUL_FLAG));
  EXPECT_EQ(state_of(client.endpoint), DAT_EP_STATE_DISCONNECT_PENDING);
  server.receive(target.local(0, long_size), 2);
  client.expect_connection_event(DAT_CONNECTION_EVENT_DISCONNECTED);
  server.expect_connection_event(DAT_CONNECTION_EVENT_DISCONNECTED);
  expect_completion(client.requests, 1, long_size);
  expect_completion(server.receives, 2, long_size);
  EXPECT_TRUE(target.bytes == source.bytes);
}

TEST_P(Ending, LosesNoSendThatHasCompletedEvenIfTheReceiveComesLate) {
  client.send(client.enrol("last words").local(0, 10), 1);
  expect_completion(client.requests, 1, 10);
  must(::dat_ia_close(std::exchange(client.adapter, nullptr), DAT_CLOSE_ABRUPT_FLAG));
  server.expect_connection_event(DAT_CONNECTION_EVENT_DISCONNECTED);
  const Memory& target = server.enrol(std::string(10, '-'));
  for (const int number : {2, 3}) server.receive(target.local(0, 10), number);
  expect_completion(server.receives, 2, 10);
  expect_completion(server.receives, 3, 0, DAT_DTO_ERR_FLUSHED);
  EXPECT_EQ(target.bytes, "last words");
}

class Death : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Over, Death, testing::Values("shm", "tcp"), by_name);

TEST_P(Death, OfThePeerBreaksTheConnectionAndFlushesItsTransfers) {
  std::array<int, 2> pipe{};
  ASSERT_EQ(::pipe(pipe.data()), 0);
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(40);
    Side doomed(only_over(GetParam()));
    const DAT_CONN_QUAL qualifier = doomed.listen();
    if (::write(pipe[1], &qualifier, sizeof qualifier) < 0) ::_exit(1);
    must(::dat_cr_accept(doomed.next_caller(), doomed.endpoint, 0, nullptr));
    for (;;) ::pause();
  }
  const Fd from_child(pipe[0]);
  ::close(pipe[1]);
  DAT_CONN_QUAL qualifier = 0;
  ASSERT_EQ(::read(pipe[0], &qualifier, sizeof qualifier), ssize_t{sizeof qualifier});
  Side survivor(only_over(GetParam()));
  call(survivor.endpoint, qualifier);
  survivor.expect_connection_event(DAT_CONNECTION_EVENT_ESTABLISHED);
  const Memory& memory = survivor.enrol(std::string(long_size, 'x'));
  survivor.receive(memory.local(0, 1), 1);
  survivor.send(memory.local(0, long_size), 2);

  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  survivor.expect_connection_event(DAT_CONNECTION_EVENT_BROKEN);
  expect_completion(survivor.receives, 1, 0, DAT_DTO_ERR_FLUSHED);
  expect_completion(survivor.requests, 2, 0, DAT_DTO_ERR_FLUSHED);
}

TEST(Clients, ThatComeAndGoLeaveNoDescriptorInAServer) {
  const auto count = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); };
  Side server(only_over("tcp"));
  server.listen();
  const auto before = count();
  for (int round = 0; round < 20; ++round) {
    {
      Side client(only_over("tcp"));
      connect(client, server);
    }
    server.expect_connection_event(DAT_CONNECTION_EVENT_DISCONNECTED);
    must(::dat_ep_reset(server.endpoint));
  }
  for (int tries = 0; count() > before && tries < 2000; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_EQ(count(), before);
}

}  // namespace
}  // namespace weft::test
