#include <array>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

using Text = std::array<char, 1024>;

MPI_T_cvar_handle control(const char* name) {
  int index = -1;
  int count = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  MPI_T_cvar_get_index(name, &index);
  MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count);
  return handle;
}

// This runs before MPI_Init, and leaves so little credit that a message of 2 KiB goes as an offer.
const int early_write = [] {
  int provided = 0;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
  const int code = MPI_T_cvar_write(control("WEFT_EAGER_BUDGET"), "1K");
  MPI_T_finalize();
  return code;
}();

class Tool : public Ranks {
 protected:
  Tool() {
    MPI_T_init_thread(MPI_THREAD_MULTIPLE, &number);
    MPI_T_pvar_session_create(&session);
  }
  ~Tool() override { MPI_T_finalize(); }

  MPI_T_pvar_handle meter(const char* name, int variable_class) {
    MPI_T_pvar_handle handle = MPI_T_PVAR_HANDLE_NULL;
    EXPECT_EQ(MPI_T_pvar_get_index(name, variable_class, &number), MPI_SUCCESS);
    EXPECT_EQ(MPI_T_pvar_handle_alloc(session, number, nullptr, &handle, &number), MPI_SUCCESS);
    return handle;
  }
  [[nodiscard]] unsigned long long read(MPI_T_pvar_handle handle) const {
    unsigned long long value = 99;
    EXPECT_EQ(MPI_T_pvar_read(session, handle, &value), MPI_SUCCESS);
    return value;
  }
  void pass_on(int bytes) const {
    Payload message(bytes);
    MPI_Sendrecv_replace(message.data(), bytes, MPI_BYTE, next, 0, previous, 0, world, MPI_STATUS_IGNORE);
  }

  MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
  int number = 0;
};

TEST_F(Tool, ItsLastFinalizeEndsItsHandles) {
  MPI_T_init_thread(MPI_THREAD_SINGLE, &number);
  MPI_T_finalize();
  EXPECT_EQ(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES), MPI_SUCCESS);
  MPI_T_finalize();
  EXPECT_TRUE(failed_with(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED, "not initialized"));
  MPI_T_init_thread(MPI_THREAD_SINGLE, &number);
  EXPECT_EQ(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES), MPI_T_ERR_INVALID_SESSION);
  EXPECT_EQ(MPI_T_cvar_get_num(nullptr), MPI_T_ERR_INVALID);
}

TEST_F(Tool, ASettingCanBeWrittenOnlyBeforeMpiStarts) {
  EXPECT_EQ(early_write, MPI_SUCCESS);
  const MPI_T_cvar_handle budget = control("WEFT_EAGER_BUDGET");
  EXPECT_EQ(MPI_T_cvar_write(budget, "2M"), MPI_T_ERR_CVAR_SET_NOT_NOW);
  EXPECT_EQ(MPI_T_cvar_write(budget, "plenty"), MPI_T_ERR_INVALID);
  Text value{};
  MPI_T_cvar_read(budget, value.data());
  EXPECT_STREQ(value.data(), "1K");

  const MPI_T_pvar_handle starved = meter("offers_for_lack_of_credit", MPI_T_PVAR_CLASS_COUNTER);
  MPI_T_pvar_start(session, starved);
  pass_on(2048);
  EXPECT_EQ(read(starved), 1U);
}

TEST_F(Tool, TheLogLevelIsAnEnumeration) {
  MPI_T_cvar_get_index("WEFT_LOG", &number);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_T_enum levels = MPI_T_ENUM_NULL;
  int room = 0;
  MPI_T_cvar_get_info(number, nullptr, &room, nullptr, &type, &levels, nullptr, nullptr, nullptr, nullptr);
  EXPECT_EQ(room, 9);
  EXPECT_EQ(type, MPI_INT);
  int level = -1;
  MPI_T_cvar_read(control("WEFT_LOG"), &level);
  Text name{};
  room = 4;
  MPI_T_enum_get_item(levels, level, &number, name.data(), &room);
  EXPECT_STREQ(name.data(), "inf");  // The harness learns of the links from the log.
  EXPECT_EQ(MPI_T_enum_get_item(levels, 3, &number, name.data(), &room), MPI_T_ERR_INVALID_INDEX);
}

TEST_F(Tool, EachHandleCountsOnlyWhileItRuns) {
  constexpr int bytes = 1 << 20;
  const MPI_T_pvar_handle always = meter("offered_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
  const MPI_T_pvar_handle once = meter("offered_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
  pass_on(bytes);
  MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES);
  pass_on(bytes);
  MPI_T_pvar_stop(session, once);
  pass_on(bytes);
  EXPECT_EQ(read(once), 1U * bytes);
  unsigned long long value = 0;
  MPI_T_pvar_readreset(session, always, &value);
  EXPECT_EQ(value, 2U * bytes);
  EXPECT_EQ(read(always), 0U);
  MPI_T_pvar_write(session, once, &value);
  EXPECT_EQ(read(once), value);
}

TEST_F(Tool, ALevelFollowsItsQueueAndCannotBeChanged) {
  EXPECT_EQ(MPI_T_pvar_get_index("posted_receives", MPI_T_PVAR_CLASS_TIMER, &number), MPI_T_ERR_INVALID_NAME);
  const MPI_T_pvar_handle posted = meter("posted_receives", MPI_T_PVAR_CLASS_LEVEL);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(nullptr, 0, MPI_INT, previous, 9, world, &request);
  EXPECT_EQ(read(posted), 1U);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(read(posted), 0U);
  EXPECT_EQ(MPI_T_pvar_stop(session, posted), MPI_T_ERR_PVAR_NO_STARTSTOP);
  EXPECT_EQ(MPI_T_pvar_reset(session, posted), MPI_T_ERR_PVAR_NO_WRITE);
}

TEST_F(Tool, EverythingLiesInOneCategory) {
  int categories = 0;
  MPI_T_category_get_num(&categories);
  std::array<int, 4> totals{};
  for (int category = 0; category < categories; ++category) {
    std::array<int, 4> counts{};
    MPI_T_category_get_info(category, nullptr, nullptr, nullptr, nullptr, counts.data(), &counts[1],
                            &counts[2]);
    MPI_T_category_get_num_events(category, &counts[3]);
    for (std::size_t kind = 0; kind < counts.size(); ++kind) totals[kind] += counts[kind];
  }
  std::array<int, 4> all{0, 0, categories - 1, 0};
  MPI_T_cvar_get_num(all.data());
  MPI_T_pvar_get_num(&all[1]);
  MPI_T_event_get_num(&all[3]);
  EXPECT_EQ(totals, all);
}

struct Log {
  std::string text;
  MPI_Count time = 0;
};

void on_event(MPI_T_event_instance event, MPI_T_event_registration registration, MPI_T_cb_safety /*safety*/,
              void* log) {
  std::array<int, 2> elements{};
  MPI_T_event_copy(event, elements.data());
  MPI_T_event_get_timestamp(event, &static_cast<Log*>(log)->time);
  MPI_T_event_handle_free(registration, log, [](MPI_T_event_registration, MPI_T_cb_safety, void* same) {
    static_cast<Log*>(same)->text += ", freed";
  });
  static_cast<Log*>(log)->text += "class " + std::to_string(elements[0]);
}

TEST_F(Tool, AnEventReachesOnlyACallbackThatIsSafeEnough) {
  const ReturnErrors errors;
  MPI_T_event_get_index("error_raised", &number);
  MPI_T_event_registration registration{};
  MPI_T_event_handle_alloc(number, nullptr, MPI_INFO_NULL, &registration);
  MPI_T_event_set_dropped_handler(
      registration, [](MPI_Count count, MPI_T_event_registration, int, MPI_T_cb_safety, void* log) {
        static_cast<Log*>(log)->text += std::to_string(count) + " dropped, ";
      });
  Log log;
  MPI_Count before = 0;
  MPI_T_source_get_timestamp(0, &before);
  for (const MPI_T_cb_safety safety : {MPI_T_CB_REQUIRE_NONE, MPI_T_CB_REQUIRE_THREAD_SAFE}) {
    MPI_T_event_register_callback(registration, safety, MPI_INFO_NULL, &log, on_event);
    MPI_Send(nullptr, 0, MPI_INT, size, 0, world);
  }
  MPI_Send(nullptr, 0, MPI_INT, size, 0, world);
  EXPECT_EQ(log.text, "1 dropped, class 6, freed");
  EXPECT_GE(log.time, before);
}

}  // namespace
}  // namespace weft::test
