#include "launch/hosts/fleet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "launch/loop.hpp"
#include "launch/site.hpp"

namespace weft::launch {
namespace {

/// Another host has a working directory of its own.
Request with_absolute_directories(Request request) {
  std::error_code none;
  const std::filesystem::path ours = std::filesystem::current_path(none);
  for (Program& program : request.programs)
    program.directory = program.directory.empty() ? ours : ours / program.directory;
  return request;
}

}  // namespace

Fleet::Agent::Agent(Fleet& fleet, int host)
    : guest{host, fleet.layout_.shares[host].name},
      line(
          fleet.poller_, fleet.invitation_.patience,
          [&fleet, this](const Message& report) { fleet.hear(*this, report); },
          [&fleet, this] { fleet.lose(*this, "Weft's agent there has ended"); }),
      tunnel(fleet.poller_, line) {}

Fleet::Fleet(const Plan& plan, Poller& poller, Director& director)
    : request_(with_absolute_directories(plan.request)),
      layout_(plan.layout),
      style_(plan.style),
      ports_(plan.settings.ports),
      log_{plan.settings.log},
      poller_(poller),
      director_(director),
      invitation_{.key = plan.key, .patience = plan.settings.host_timeout},
      shell_(RemoteShell::choose(plan.request, plan.prefix + "/bin/weft", invitation_.patience)),
      gate_(poller, plan.key,
            [this](const bootstrap::Knock& knock, Fd socket) { admit(knock, std::move(socket)); }) {}

Result<> Fleet::open(Output& output, Fd input) {
  auto endpoints = gate_.open(ports_, layout_.shares.size());
  if (!endpoints) return Failure(endpoints.error());
  invitation_.launcher = std::move(*endpoints);

  std::vector<Agent*> in_order;
  std::vector<Guest> own_guests;
  for (int host = 0; host < std::ssize(layout_.shares); ++host) {
    if (host == layout_.own_host) continue;
    Agent& agent = agents_.try_emplace(host, *this, host).first->second;
    auto ends = output.connect_host();
    if (!ends) return Failure(ends.error());
    agent.tunnel.receive_into(Stream::output, std::move(ends->output));
    if (ends->error) agent.tunnel.receive_into(Stream::error, std::move(ends->error));

    const std::size_t branch = shell_.is_srun ? 0 : in_order.size() / fan_out;
    (branch == 0 ? own_guests : in_order[branch - 1]->guests).push_back(agent.guest);
    in_order.push_back(&agent);
  }
  if (input)
    agents_.at(layout_.host_of[request_.input_rank]).tunnel.send_from(Stream::input, std::move(input));
  invite(own_guests);
  return {};
}

void Fleet::invite(const std::vector<Guest>& guests) {
  for (const Guest& guest : guests) agents_.at(guest.host).is_invited_by_us = true;
  shells_.invite(shell_, invitation_, guests);
}

void Fleet::admit(const bootstrap::Knock& knock, Fd socket) {
  const int host = knock.number;
  const auto found = agents_.find(host);
  if (found == agents_.end()) return;
  Agent& agent = found->second;
  if (agent.stage == Stage::invited) agent.identity = knock.identity;
  if (agent.identity == knock.identity) agent.line.attach(std::move(socket));
  if (agent.stage != Stage::invited) return;
  agent.stage = Stage::present;
  agent.line.tell(Topic::assignment, Assignment{request_, layout_.shares[host].ranks, true},
                  Errands{style_, shell_, agent.guests});
}

void Fleet::post(const Message& order) {
  for (auto& [host, agent] : agents_) {
    if (agent.stage == Stage::present) agent.line.post(order);
  }
}

void Fleet::hear(Agent& agent, const Message& report) {
  if (report.topic == Topic::shell_ended) return on_shell_ended(report);
  if (!agent.tunnel.hear(report)) director_.hear(agent.guest.host, report);
}

// Once an agent has got through, its shell means nothing: a reset may have ended that, and nothing else.
void Fleet::on_shell_ended(const Message& report) {
  int host = 0;
  bool has_failed = false;
  std::string account;
  if (!report.read(host, has_failed, account) || !agents_.contains(host)) return;
  Agent& agent = agents_.at(host);
  if (agent.stage != Stage::invited) return;
  agent.awaited = {};
  if (!has_failed) {
    agent.shell_account = account + ", but no agent has called";
  } else if (agent.is_invited_by_us) {
    lose(agent, account);
  } else {
    // At many sites only the launcher's host may log in to the others.
    log_.info(
        fmt::format("starting {} from here, since another host could not: {}", agent.guest.name, account));
    invite({agent.guest});
  }
}

void Fleet::on_tick() {
  gate_.on_tick(invitation_.patience);
  for (auto& [host, agent] : agents_) check_on(agent);
}

void Fleet::check_on(Agent& agent) {
  const Duration patience = invitation_.patience;
  if (agent.stage == Stage::present) {
    agent.line.on_tick();
    if (agent.line.has_run_out())
      lose(agent, fmt::format("it no longer answers (WEFT_HOST_TIMEOUT is {:g} s)",
                              std::chrono::duration<double>(patience).count()));
  } else if (agent.stage == Stage::invited) {
    const bool was_late = agent.awaited > patience;
    agent.awaited += bootstrap::Ticker::period;
    if (was_late || agent.awaited <= patience) return;
    if (!agent.shell_account.empty()) return lose(agent, agent.shell_account);
    // The hosts that wait behind a slow one are not worth a line each.
    if (agent.is_invited_by_us)
      log_.warning(
          fmt::format("still waiting for {} to start on {}", shell_.command.front(), agent.guest.name));
  }
}

void Fleet::lose(Agent& agent, const std::string& why) {
  const Stage stage = agent.stage;
  let_go(agent);
  if (stage == Stage::gone || is_dismissed_) return;
  const auto& [host, name] = agent.guest;
  director_.lose(
      host, stage == Stage::invited
                ? fmt::format("cannot start on {}: {}", name, why)
                : fmt::format("lost {}, with {}: {}", name, describe_ranks(layout_.shares[host].ranks), why));
}

void Fleet::let_go(Agent& agent) {
  agent.stage = Stage::gone;
  agent.line.hang_up();
  agent.tunnel.cut();
}

void Fleet::wind_down(Duration linger) {
  for (auto& [host, agent] : agents_) {
    if (director_.has_started() && !director_.has_ranks_running(host)) continue;
    agent.tunnel.cut();
    if (agent.stage == Stage::invited) let_go(agent);
  }
  tell(Topic::wind_down, linger);
}

bool Fleet::has_all_output() const {
  return std::ranges::all_of(agents_,
                             [](const auto& entry) { return entry.second.tunnel.has_received_all(); });
}

void Fleet::dismiss() {
  is_dismissed_ = true;
  tell(Topic::dismissal);
}

// After a good run the shells get to finish, since Slurm would count a killed srun as a failed step.
bool Fleet::has_gone() const {
  const auto is_present = [](const auto& entry) { return entry.second.stage == Stage::present; };
  return std::ranges::none_of(agents_, is_present) && (shells_.have_ended() || director_.judge().deadline());
}

}  // namespace weft::launch
