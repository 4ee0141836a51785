// `weft mgmtd`.

#include "base/process.hpp"
#include "cluster/commands/console.hpp"
#include "cluster/curfew.hpp"
#include "cluster/daemon/candidate.hpp"
#include "cluster/daemon/metrics.hpp"
#include "cluster/daemon/metrics_port.hpp"
#include "cluster/daemon/options.hpp"
#include "cluster/daemon/service.hpp"

namespace weft::management {
namespace {

using namespace std::chrono_literals;

constexpr Log log{LogLevel::info};
constexpr std::uint32_t queue_limit = 16'384;
constexpr std::size_t largest_message = 256 << 20;  // The whole list is one reply.
constexpr int sweeps_per_interval = 4;

Result<std::unique_ptr<Store>> open_store(const DaemonOptions& options) {
  constexpr std::string_view scheme = "ETCD://";
  if (in_capitals(options.store).starts_with(scheme))
    return open_etcd(options.store.substr(scheme.size()), options.lease);
  if (options.store.find("://") == std::string::npos) return open_sqlite(options.store);
  return problem(Errc::invalid, "'" + options.store + "' is neither a file nor etcd://HOSTS");
}

// Until a signal, or an error of the store that will not pass.
Result<> hold_office(Candidate& candidate, Instant next_campaign, Office& office, const rpc::Server& server,
                     Duration interval) {
  Curfew curfew;
  Result<Instant> next = next_campaign;
  std::thread campaigner([&] {
    while (next && curfew.sleep_until(*next)) next = candidate.campaign();
    curfew.declare();
  });
  const Duration period = std::min<Duration>(interval / sweeps_per_interval, 250ms);
  while (!curfew.has_come() && !await_stop_signal(period))
    office.consult([](Registry& registry) { registry.sweep(now()); });
  // The lease is kept while the calls drain.
  server.stop();
  curfew.declare();
  campaigner.join();
  return next ? Result<>() : next.error();
}

Result<> serve(const DaemonOptions& options, const rpc::Server& server, rpc::Client client, Store& store) {
  Office office(store, log);
  MetricsPort metrics([&] { return metrics_of(server, office); });
  if (!options.metrics.empty()) {
    const auto place = metrics.open(options.metrics);
    if (!place) return problem(Errc::system, "cannot serve metrics: " + place.error());
    if (Result<> said = say("metrics on http://" + *place + "/metrics\n"); !said) return said;
  }
  Heartbeat self{options.node_id, std::string(daemon_type), incarnate()};
  self.sender.daemon_address = options.advertise.empty() ? server.address() : options.advertise;
  Candidate candidate(store, office, self, options.policy, std::move(client), log);
  const Result<Instant> next = candidate.campaign();
  if (!next) return next.error();

  Result<> outcome = serve_management(server, office);
  if (outcome) outcome = server.start();
  if (outcome) outcome = say("listening on " + server.address() + "\n");
  if (outcome) outcome = hold_office(candidate, *next, office, server, options.policy.rhythm.interval);
  server.stop();
  return outcome;
}

Result<> run(const DaemonArguments& arguments) {
  const Result<DaemonOptions> options = options_from(arguments);
  if (!options) return options.error();
  hold_stop_signals();
  raise_to_hard_limit(RLIMIT_NOFILE);
  const rpc::Options manner{.key_file = options->key_file,
                            .liveness = options->liveness,
                            .queue_limit = queue_limit,
                            .spins = false,
                            .largest_message = largest_message};
  const Result<rpc::Server> server = rpc::Server::listen(options->listen, manner);
  if (!server) return server.error();
  Result<rpc::Client> client = rpc::Client::open(manner);
  if (!client) return client.error();
  const Result<std::unique_ptr<Store>> store = open_store(*options);
  if (!store) return store.error();
  Result<> outcome = serve(*options, *server, std::move(*client), **store);
  (*store)->resign();
  return outcome;
}

}  // namespace
}  // namespace weft::management

int main(int argc, char** argv) {
  using namespace weft::management;
  return status_of(run(parse_daemon_arguments(argc, argv)));
}
