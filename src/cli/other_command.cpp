#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/bytes.hpp"
#include "cli/bench/bench.hpp"
#include "cli/commands.hpp"
#include "cli/inspect/inspect.hpp"

namespace weft::cli {

int other_command(Arguments arguments) {
  CLI::App weft("Weft: messages between processes, over whatever joins them.", "weft");
  weft.set_version_flag("-V,--version", "Weft " WEFT_VERSION, "Show the version");
  weft.set_help_flag("-h,--help", "Show this help");
  weft.require_subcommand(0, 1);
  weft.add_subcommand("run", "Run an MPI job; also called mpiexec and mpirun");
  weft.add_subcommand("exec", "Run one rank on Weft, under another launcher such as srun");
  weft.add_subcommand("doctor", "Check hosts for what breaks jobs, and say what to do");
  weft.add_subcommand("mgmtd", "Keep a cluster's nodes, their state and their configuration");
  weft.add_subcommand("agent", "Send this host's heartbeats to the management daemon");
  weft.add_subcommand("admin", "Show and change what the management daemon knows");

  bool info_as_json = false;
  bool info_on_peers = false;
  CLI::App& info_command =
      *weft.add_subcommand("info", "Show the links, their capabilities and every setting");
  CLI::Option* peers = info_command.add_flag("--peers", info_on_peers,
                                             "As a job: show the link from rank 0 to each rank, and why");
  info_command.add_flag("--json", info_as_json, "Write JSON")->excludes(peers);

  bool ps_as_json = false;
  CLI::App& ps_command = *weft.add_subcommand("ps", "List your jobs that run here");
  ps_command.add_flag("--json", ps_as_json, "Write JSON");

  InspectOptions inspect_options;
  CLI::App& inspect_command =
      *weft.add_subcommand("inspect", "Show what each rank of a job waits for, and why");
  inspect_command.add_option("JOB", inspect_options.job, "Its number in `weft ps`, unless you have just one")
      ->type_name("");
  inspect_command.add_flag("--dot", inspect_options.wants_dot, "Write the wait-for graph, for Graphviz")
      ->excludes(inspect_command.add_flag("--json", inspect_options.wants_json, "Write JSON"));

  BenchOptions bench_options;
  CLI::App& bench_command =
      *weft.add_subcommand("bench", "Measure messages, put, get and atomics between two processes");
  bench_command.add_option("--sizes", bench_options.sizes, "Message sizes, such as 8,4K,1M")
      ->delimiter(',')
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(std::size_t{0}, 1024 * mib).description(""))
      ->type_name("SIZE,...");
  bench_command.add_option("--time", bench_options.milliseconds, "Time to spend on each figure (default 40)")
      ->check(CLI::Range(1, 3'600'000).description(""))
      ->type_name("MILLISECONDS");
  bench_command.add_option("--links", bench_options.links, "The links that may be used; sets WEFT_LINKS")
      ->type_name("LINK,...");
  bench_command.add_flag("--json", bench_options.as_json, "Write JSON");

  std::string proxy_socket;
  std::string proxy_group;
  bool status_as_json = false;
  CLI::App& proxy_command =
      *weft.add_subcommand("proxy", "Carry the traffic of processes that have no network of their own");
  CLI::App& status_command =
      *proxy_command.add_subcommand("status", "Show each client's attributes and traffic");
  for (CLI::App* command : {&proxy_command, &status_command})
    command->add_option("--socket", proxy_socket, "The proxy's Unix socket (default WEFT_PROXY)")
        ->type_name("PATH");
  proxy_command.add_option("--group", proxy_group, "Also admit this group's members")->type_name("GROUP");
  status_command.add_flag("--json", status_as_json, "Write JSON");

  if (!arguments.empty() && !arguments.front().starts_with('-') &&
      weft.get_subcommands([&](CLI::App* command) { return command->check_name(arguments.front()); })
          .empty()) {
    return report(
        {Errc::invalid,
         "'" + arguments.front() +
             "' is not one of: run, info, bench, exec, doctor, ps, inspect, mgmtd, agent, admin, proxy"});
  }
  try {
    weft.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return weft.exit(error);
    return report({Errc::invalid, error.what() + std::string(" (see `weft --help`)")});
  }

  if (info_command.parsed()) return info_on_peers ? show_peers() : info(info_as_json);
  if (ps_command.parsed()) return list_jobs(ps_as_json);
  if (inspect_command.parsed()) return inspect(inspect_options);
  if (bench_command.parsed()) return bench(bench_options, arguments);
  if (status_command.parsed()) return proxy_status(proxy_socket, status_as_json);
  if (proxy_command.parsed()) return proxy(proxy_socket, proxy_group);
  return weft.exit(CLI::CallForHelp());
}

}  // namespace weft::cli
