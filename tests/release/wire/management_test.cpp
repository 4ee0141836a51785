#include <gtest/gtest.h>

#include "cluster/protocol.hpp"
#include "release/wire/recorded.hpp"

namespace weft::recorded {
namespace {

using namespace management;

template <class Message>
void hold(const Message& message, const std::string& record) {
  EXPECT_EQ(digits_of(rpc::detail::encode(message)), digits_in(record));
  const std::string bytes = bytes_in(record);
  EXPECT_EQ(digits_of(rpc::detail::encode(rpc::detail::decode<Message>(bytes.data(), bytes.size()).value())),
            digits_in(record));
}

template <class Request, class Value>
void hold(Question<Request, Value> method, std::string_view name, const Request& request,
          const std::string& request_record, const Answer<Value>& answer, const std::string& answer_record) {
  SCOPED_TRACE(name);
  EXPECT_EQ(method.name, name);
  hold(request, request_record);
  hold(answer, answer_record);
}

const std::string done = " 05000000 00 00000000 ";
const std::string mark = " 0900000000000000 0a00000000000000 ";
const std::string tags = " 01000000 01000000 6b 01000000 76 ";
const std::string config = " 0d000000 0300000000000000 01000000 78 ";
const std::string news = " 46000000" + mark +
                         "01 01000000 2d000000 07000000 01000000 53 01 01000000 68 2a000000" +
                         "00000000 0500000000000000 0300000000000000 02000000 7231";
const std::string beat = "42000000 07000000 01000000 53 1b000000 0500000000000000 01000000 68 2a000000" +
                         std::string("02000000 7231 00000000 01 0300000000000000 01") + mark;

const Heartbeat heartbeat_of_node{7, "S", {5, "h", 42, "r1"}, 3, Mark{9, 10}};
const News news_of_node{{9, 10}, true, {{7, "S", Status::heartbeat_connected, "h", 42, {}, 5, 3, "r1"}}};

TEST(ManagementVersion1, Questions) {
  hold(find_primary, "mgmtd.find-primary", {}, "00000000", {{Verdict::not_primary, "a"}},
       "0e000000 06000000 01 01000000 61 00000000");
  hold(list_nodes, "mgmtd.list-nodes", {9, 10}, mark, {{}, news_of_node}, "53000000" + done + news);
  hold(get_config, "mgmtd.get-config", {"S"}, "01000000 53", {{}, {3, "x"}}, "1a000000" + done + config);
  hold(heartbeat, "mgmtd.heartbeat", heartbeat_of_node, beat,
       {{}, {{Duration(1), Duration(2)}, Config{3, "x"}, news_of_node}},
       "7a000000" + done + "6d000000 0100000000000000 0200000000000000 01" + config + "01" + news);
}

TEST(ManagementVersion1, Orders) {
  const auto answer = [](const std::string& verdict) {
    return "11000000 05000000" + verdict + "00000000 0400000000000000";
  };
  hold(leave, "mgmtd.leave", heartbeat_of_node, beat, {{Verdict::postponed}, 4}, answer("03"));
  hold(set_config, "mgmtd.set-config", {"S", "x"}, "0a000000 01000000 53 01000000 78",
       {{Verdict::uncertain}, 4}, answer("04"));
  for (const auto& [order, name] : {std::pair{register_node, "mgmtd.register-node"},
                                    {unregister_node, "mgmtd.unregister-node"},
                                    {enable_node, "mgmtd.enable-node"},
                                    {disable_node, "mgmtd.disable-node"},
                                    {set_tags, "mgmtd.set-tags"}}) {
    hold(order, name, {7, "S", {{"k", "v"}}}, "17000000 07000000 01000000 53" + tags, {{Verdict::refused}, 4},
         answer("02"));
  }
}

}  // namespace
}  // namespace weft::recorded
