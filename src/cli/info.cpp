#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "fabric/engine.hpp"
#include "launch/environment.hpp"
#include "launch/placement/cpus.hpp"
#include "launch/redirect/libraries.hpp"

namespace weft::cli {
namespace {

using Json = nlohmann::ordered_json;

Json describe_links(const fabric::Engine& engine) {
  Json links = Json::array();
  for (const auto& link : engine.links()) {
    const auto can = link->capabilities();
    links.push_back({{"name", link->name()},
                     {"max_frame", can.max_frame},
                     {"eager_limit", can.eager_limit},
                     {"direct_copy", can.direct_copy},
                     {"shares_memory", can.shares_memory},
                     {"details", fabric::details_of(*link)}});
  }
  return links;
}

Json describe_settings() {
  const launch::Environment environment(environ);
  Json settings = Json::array();
  for (const Setting& setting : all_settings()) {
    const std::string_view given = environment.get(setting.name).value_or("");
    settings.push_back({{"name", setting.name},
                        {"value", given.empty() ? setting.default_value : given},
                        {"default", setting.default_value},
                        {"type", setting.type},
                        {"help", setting.help}});
  }
  return settings;
}

Json describe(const fabric::Engine& engine) {
  const std::string prefix = install_prefix();
  const auto quota = launch::cpu_quota();
  Json facts{{"version", WEFT_VERSION},
             {"prefix", prefix},
             {"cpus", launch::format_list(launch::allowed_cpus())},
             {"cpu_quota", quota ? Json(*quota) : Json()},
             {"links", describe_links(engine)},
             {"missing_links", Json::array()},
             {"mpi_libraries", Json::array()},
             {"settings", describe_settings()}};
  for (const Error& missing : engine.missing_links()) facts["missing_links"].push_back(missing.message);
  for (const launch::StandIn& library : launch::stand_ins) {
    const std::string path = fmt::format("{}/lib/weft/{}/{}", prefix, library.folder, library.soname);
    if (::access(path.c_str(), R_OK) != 0) continue;
    facts["mpi_libraries"].push_back({{"soname", library.soname}, {"abi", library.folder}});
  }
  return facts;
}

std::string text(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

void print_for_people(const Json& facts) {
  fmt::print("Weft {}, in {}\n", text(facts["version"]), text(facts["prefix"]));
  fmt::print("CPUs {}{}\n", text(facts["cpus"]),
             facts["cpu_quota"].is_null() ? "" : ", with a quota of " + text(facts["cpu_quota"]));

  constexpr std::string_view row = "  {:<6} {:>13} {:>12} {:>12} {:>14}\n";
  fmt::print("\nLinks, fastest first (sizes in bytes)\n");
  fmt::print(row, "link", "largest frame", "eager limit", "direct copy", "shares memory");
  for (const Json& link : facts["links"]) {
    fmt::print(row, text(link["name"]), text(link["max_frame"]), text(link["eager_limit"]),
               text(link["direct_copy"]), text(link["shares_memory"]));
  }
  for (const Json& link : facts["links"]) {
    if (!text(link["details"]).empty())
      fmt::print("  {} uses {}\n", text(link["name"]), text(link["details"]));
  }
  for (const Json& missing : facts["missing_links"]) fmt::print("  not available: {}\n", text(missing));

  fmt::print("\nMPI libraries\n");
  for (const Json& library : facts["mpi_libraries"]) {
    fmt::print("  {:<18} {} ABI\n", text(library["soname"]), text(library["abi"]));
  }

  fmt::print("\nSettings\n");
  for (const Json& setting : facts["settings"]) {
    const std::string usual =
        setting["value"] == setting["default"] ? "" : "; default '" + text(setting["default"]) + "'";
    fmt::print("  {}={}  ({}{})\n      {}\n", text(setting["name"]), text(setting["value"]),
               text(setting["type"]), usual, text(setting["help"]));
  }
}

}  // namespace

int info(bool as_json) {
  const auto settings = read_settings(environ);
  if (!settings) return report(settings.error());
  const Log log{settings->log};
  for (const std::string& warning : settings->warnings) log.warning(warning);

  const auto engine = fabric::Engine::create({.key = make_random<Key>(),
                                              .links = fabric::allowed_links(*settings),
                                              .eager_budget = settings->eager_budget,
                                              .log = log});
  if (!engine) return report(engine.error());
  const Json facts = describe(**engine);
  if (as_json) {
    fmt::print("{}\n", facts.dump(2, ' ', false, Json::error_handler_t::replace));
  } else {
    print_for_people(facts);
  }
  return 0;
}

}  // namespace weft::cli
