#include "cluster/daemon/service.hpp"

#include <fmt/core.h>

namespace weft::management {
namespace {

template <class Value>
using Call = rpc::Deferred<Answer<Value>>;

template <class Request>
std::string key_of(const Request& request) {
  return node_key(request.id);
}
std::string key_of(const ConfigOrder& order) { return config_key(in_capitals(order.type)); }

template <class Request>
Result<> serve_order(const rpc::Server& server, Office& office, Order<Request> order,
                     Plan (Registry::*plan)(const Request&) const) {
  return server.serve(order, [&office, plan](const Request& request, Call<std::uint64_t> call) {
    const auto kept = std::make_shared<Call<std::uint64_t>>(std::move(call));
    office.submit({key_of(request),
                   [=](const Registry& registry) {
                     // Its sender may have gone on to give other orders, which this one must not undo.
                     return kept->is_abandoned() ? Plan{{Verdict::postponed, "the time ran out"}}
                                                 : (registry.*plan)(request);
                   },
                   [kept](const Ruling& ruling, std::uint64_t value) {
                     kept->reply(Answer<std::uint64_t>{ruling, value});
                   }});
  });
}

// Empty if the sender has yet to be stored as the node's holder, or may be losing the node just now.
std::optional<Answer<Echo>> hear(Office& office, Heartbeat& beat) {
  std::optional<Answer<Echo>> answer;
  const Ruling ruling = office.consult([&](Registry& registry) {
    if (beat.id == 0 && !beat.sender.daemon_address.empty())
      beat.id = registry.id_for_daemon(beat.sender.daemon_address);
    if (office.is_storing(key_of(beat))) return;
    const Plan plan = registry.plan_join(beat);
    if (!plan.change) answer = {plan.ruling, plan.ruling.is_done() ? registry.hear(beat, now()) : Echo{}};
  });
  return ruling.is_done() ? answer : Answer<Echo>{ruling};
}

void on_heartbeat(Office& office, Heartbeat beat, Call<Echo> call) {
  if (const auto answer = hear(office, beat)) return call.reply(*answer);
  const auto kept = std::make_shared<Call<Echo>>(std::move(call));
  office.submit({key_of(beat), [beat](const Registry& registry) { return registry.plan_join(beat); },
                 [&office, beat, kept](const Ruling& ruling, std::uint64_t /*value*/) mutable {
                   const Answer<Echo> overtaken{{Verdict::postponed, "the node has been changed meanwhile"}};
                   kept->reply(ruling.is_done() ? hear(office, beat).value_or(overtaken)
                                                : Answer<Echo>{ruling});
                 }});
}

Answer<Config> config_for(Office& office, const std::string& type) {
  Answer<Config> answer;
  answer.ruling = office.consult([&](Registry& registry) {
    if (const auto found = registry.configs().find(type); found != registry.configs().end())
      answer.value = found->second;
  });
  if (answer.ruling.is_done() && answer.value.version == 0)
    answer.ruling = {Verdict::refused, fmt::format("the type {} has no configuration", printable(type))};
  return answer;
}

}  // namespace

Result<> serve_management(const rpc::Server& server, Office& office) {
  const auto news = [&office](Mark mark) {
    Answer<News> answer;
    answer.ruling = office.consult([&](Registry& registry) { answer.value = registry.news_since(mark); });
    return answer;
  };
  for (const Result<>&served : {
           server.serve(
               find_primary,
               [&office](rpc::Nothing) { return Answer<rpc::Nothing>{office.consult([](Registry&) {})}; }),
           server.serve(heartbeat,
                        [&office](Heartbeat beat, Call<Echo> call) {
                          on_heartbeat(office, std::move(beat), std::move(call));
                        }),
           server.serve(list_nodes, news),
           server.serve(get_config,
                        [&office](const std::string& type) { return config_for(office, in_capitals(type)); }),
           serve_order(server, office, leave, &Registry::plan_leave),
           serve_order(server, office, register_node, &Registry::plan_register),
           serve_order(server, office, unregister_node, &Registry::plan_unregister),
           serve_order(server, office, enable_node, &Registry::plan_enable),
           serve_order(server, office, disable_node, &Registry::plan_disable),
           serve_order(server, office, set_tags, &Registry::plan_tags),
           serve_order(server, office, set_config, &Registry::plan_config),
       }) {
    if (!served) return served;
  }
  return {};
}

}  // namespace weft::management
