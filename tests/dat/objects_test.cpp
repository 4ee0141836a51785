// Handles, dispatchers and notification objects.

#include <bit>
#include <future>

#include "dat/rig.hpp"

namespace weft::test {
namespace {

class Objects : public testing::Test {
 protected:
  static DAT_RETURN post(DAT_EVD_HANDLE to, std::uintptr_t number = 0) {
    DAT_EVENT event{.event_number = DAT_SOFTWARE_EVENT};
    event.event_data.software_event_data.pointer = std::bit_cast<void*>(number);
    return ::dat_evd_post_se(to, &event);
  }

  DAT_RETURN wait(DAT_TIMEOUT timeout, DAT_COUNT threshold = 1) {
    return ::dat_evd_wait(dispatcher, timeout, threshold, &event, &left);
  }

  // Returns once another thread is inside a wait on `dispatcher`.
  std::future<DAT_RETURN> start_waiting() {
    auto outcome = std::async(std::launch::async, [this] { return wait(DAT_TIMEOUT_INFINITE); });
    while (is_empty(dispatcher)) std::this_thread::yield();
    return outcome;
  }

  DAT_CNO_HANDLE attach_notifier(DAT_OS_WAIT_PROXY_AGENT agent = {}) const {
    DAT_CNO_HANDLE notifier = nullptr;
    must(::dat_cno_create(side.adapter, agent, &notifier));
    must(::dat_evd_modify_cno(dispatcher, notifier));
    return notifier;
  }

  Side side;
  DAT_EVD_HANDLE dispatcher = side.make_dispatcher(DAT_EVD_SOFTWARE_FLAG, 3);
  DAT_EVENT event{};
  DAT_COUNT left = -1;
};

TEST_F(Objects, AHandleThatIsFreedOrOfAnotherKindIsRefused) {
  EXPECT_THAT(::dat_ep_free(side.zone), has_type(DAT_INVALID_HANDLE));
  DAT_EP_HANDLE endpoint = nullptr;
  EXPECT_THAT(::dat_ep_create(side.adapter, side.zone, side.callers, nullptr, nullptr, nullptr, &endpoint),
              has_type(DAT_INVALID_HANDLE));
  must(::dat_evd_free(dispatcher));
  std::ignore = side.make_dispatcher(DAT_EVD_SOFTWARE_FLAG);
  EXPECT_THAT(::dat_evd_free(dispatcher), has_type(DAT_INVALID_HANDLE));
  must(::dat_ia_close(std::exchange(side.adapter, nullptr), DAT_CLOSE_ABRUPT_FLAG));
  EXPECT_THAT(::dat_ep_free(side.endpoint), has_type(DAT_INVALID_HANDLE));
}

TEST_F(Objects, KeepTheirTypeAndTheProgramsContext) {
  for (const auto& [handle, type] :
       {std::pair{side.adapter, DAT_HANDLE_TYPE_IA}, {side.endpoint, DAT_HANDLE_TYPE_EP}}) {
    DAT_HANDLE_TYPE found{};
    DAT_CONTEXT context{};
    must(::dat_set_consumer_context(handle, cookie(42 + type)));
    must(::dat_get_consumer_context(handle, &context));
    must(::dat_get_handle_type(handle, &found));
    EXPECT_EQ(context.as_64, 42U + type);
    EXPECT_EQ(found, type);
  }
}

TEST_F(Objects, InUseCannotBeFreedNorTheirAdapterClosedGracefully) {
  EXPECT_THAT(::dat_pz_free(side.zone), has_type(DAT_INVALID_STATE));
  EXPECT_THAT(::dat_evd_free(side.receives), has_type(DAT_INVALID_STATE));
  must(::dat_ep_free(side.endpoint));
  for (DAT_EVD_HANDLE events : {side.callers, side.connections, side.receives, side.requests, dispatcher})
    must(::dat_evd_free(events));
  EXPECT_THAT(::dat_ia_close(side.adapter, DAT_CLOSE_GRACEFUL_FLAG), has_type(DAT_INVALID_STATE));
  must(::dat_pz_free(side.zone));
  must(::dat_ia_close(std::exchange(side.adapter, nullptr), DAT_CLOSE_GRACEFUL_FLAG));
}

TEST_F(Objects, AnEndpointChangesWhollyOrNotAtAll) {
  constexpr auto mask = DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS | DAT_EP_FIELD_RECV_EVD_HANDLE;
  DAT_EP_PARAM wanted{.recv_evd_handle = side.callers, .ep_attr = {.max_recv_dtos = 5}};
  DAT_EP_PARAM now;
  EXPECT_THAT(::dat_ep_modify(side.endpoint, mask, &wanted), has_type(DAT_INVALID_HANDLE));
  must(::dat_ep_query(side.endpoint, DAT_EP_FIELD_ALL, &now));
  EXPECT_EQ(now.ep_attr.max_recv_dtos, 1024);
  wanted.recv_evd_handle = side.requests;
  must(::dat_ep_modify(side.endpoint, mask, &wanted));
  must(::dat_ep_query(side.endpoint, DAT_EP_FIELD_ALL, &now));
  EXPECT_EQ(now.ep_attr.max_recv_dtos, 5);
  EXPECT_EQ(now.recv_evd_handle, side.requests);

  wanted.ep_attr.service_type = DAT_SERVICE_TYPE_EXTENSION_BASE;  // Unreliable datagrams.
  EXPECT_THAT(::dat_ep_modify(side.endpoint, DAT_EP_FIELD_EP_ATTR_SERVICE_TYPE, &wanted),
              has_type(DAT_MODEL_NOT_SUPPORTED));
}

TEST_F(Objects, AWaitEndsAtItsThresholdOrItsTime) {
  must(post(dispatcher, 1));
  for (const DAT_TIMEOUT timeout : {30'000, 0, 1, 10'000}) {
    const auto start = std::chrono::steady_clock::now();
    EXPECT_THAT(wait(timeout, 2), has_type(DAT_TIMEOUT_EXPIRED));
    EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::microseconds(timeout));
    EXPECT_EQ(left, 1);
  }
  must(post(dispatcher, 2));
  must(post(dispatcher, 3));
  EXPECT_THAT(post(dispatcher, 4), has_type(DAT_QUEUE_FULL));
  EXPECT_THAT(::dat_evd_resize(dispatcher, 2), has_type(DAT_INVALID_STATE));
  must(wait(patience, 2));
  EXPECT_EQ(left, 2);

  must(::dat_evd_resize(dispatcher, 9));
  for (int number = 4; number <= 10; ++number) must(post(dispatcher, number));
  for (std::uintptr_t number = 2; number <= 10; ++number)
    EXPECT_EQ(next_event(dispatcher).event_data.software_event_data.pointer, std::bit_cast<void*>(number));
}

TEST_F(Objects, AnotherThreadCanEndAWait) {
  auto outcome = start_waiting();
  EXPECT_THAT(::dat_evd_free(dispatcher), has_type(DAT_INVALID_STATE));
  must(post(dispatcher));
  EXPECT_EQ(outcome.get(), DAT_SUCCESS);

  outcome = start_waiting();
  must(::dat_evd_set_unwaitable(dispatcher));
  must(::dat_evd_clear_unwaitable(dispatcher));
  EXPECT_THAT(outcome.get(), has_type(DAT_INVALID_STATE));

  outcome = start_waiting();
  must(::dat_ia_close(std::exchange(side.adapter, nullptr), DAT_CLOSE_ABRUPT_FLAG));
  EXPECT_THAT(outcome.get(), has_type(DAT_ABORT));
}

TEST_F(Objects, ANotifierNamesEachEnabledDispatcherThatHasEvents) {
  DAT_CNO_HANDLE notifier = attach_notifier();
  DAT_EVD_HANDLE second = side.make_dispatcher(DAT_EVD_SOFTWARE_FLAG);
  must(::dat_evd_modify_cno(second, notifier));
  const auto next_notice = [&] {
    DAT_EVD_HANDLE triggered = notifier;
    const DAT_RETURN code = ::dat_cno_wait(notifier, 1000, &triggered);
    EXPECT_THAT(code, has_type(triggered != nullptr ? DAT_SUCCESS : DAT_QUEUE_EMPTY));
    return triggered;
  };
  must(::dat_evd_disable(dispatcher));
  for (DAT_EVD_HANDLE to : {dispatcher, second, second}) must(post(to));
  EXPECT_EQ(next_notice(), second);
  EXPECT_EQ(next_notice(), nullptr);
  must(::dat_evd_enable(dispatcher));
  EXPECT_FALSE(is_empty(second));  // Which leaves one.
  EXPECT_EQ(next_notice(), dispatcher);
  EXPECT_EQ(next_notice(), second);
  EXPECT_THAT(::dat_cno_free(notifier), has_type(DAT_INVALID_STATE));
}

TEST_F(Objects, AnAgentIsCalledWhileTheProgramIsAwayAndMayCallBackIn) {
  Side client(only_over("shm"));
  dispatcher = side.callers;
  std::promise<DAT_EVENT_NUMBER> taken;
  attach_notifier({&taken, [](DAT_PVOID promise, DAT_EVD_HANDLE triggered) {
                     static_cast<decltype(taken)*>(promise)->set_value(next_event(triggered).event_number);
                   }});
  call(client.endpoint, side.listen());
  EXPECT_EQ(taken.get_future().get(), DAT_CONNECTION_REQUEST_EVENT);
}

}  // namespace
}  // namespace weft::test
