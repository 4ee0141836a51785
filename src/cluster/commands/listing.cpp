#include "cluster/commands/listing.hpp"

#include <fmt/core.h>

#include <ctime>
#include <nlohmann/json.hpp>

namespace weft::management {
namespace {

using Json = nlohmann::ordered_json;
using Row = std::array<std::string, 9>;

const Row headings{"Id",
                   "Type",
                   "Status",
                   "Hostname",
                   "Pid",
                   "Tags",
                   "LastHeartbeatTime",
                   "ConfigVersion",
                   "ReleaseVersion"};

std::string time_of(std::int64_t milliseconds) {
  const std::time_t seconds = milliseconds / 1000;
  std::tm parts{};
  std::array<char, 32> text{};
  if (milliseconds != 0 && ::gmtime_r(&seconds, &parts) != nullptr)
    std::strftime(text.data(), text.size(), "%FT%TZ", &parts);
  return text.data();
}

Row row_of(const Node& node) {
  std::string tags;
  for (const auto& [name, value] : node.tags)
    tags += fmt::format("{}{}={}", tags.empty() ? "" : ",", name, value);
  Row row{std::to_string(node.id),
          node.type,
          std::string(name_of(node.status)),
          node.hostname,
          node.pid != 0 ? std::to_string(node.pid) : "",
          tags,
          time_of(node.last_heartbeat),
          std::to_string(node.config_version),
          node.release};
  for (std::string& cell : row) cell = cell.empty() ? "-" : printable(cell);
  return row;
}

// In characters, of text that is UTF-8.
std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

// Only ASCII, so that no terminal acts on it. A byte that is not UTF-8 becomes U+FFFD.
std::string line_of(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string as_table(const std::vector<Node>& nodes) {
  std::vector<Row> rows{headings};
  std::ranges::transform(nodes, std::back_inserter(rows), row_of);
  std::array<std::size_t, std::tuple_size_v<Row>> widths{};
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], width_of(row[column]));
  }
  std::string table;
  for (const Row& row : rows) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column)
      table.append(row[column]).append(widths[column] - width_of(row[column]) + 2, ' ');
    table.append(row.back()).append("\n");
  }
  return table;
}

std::string as_json(const std::vector<Node>& nodes) {
  const auto unless_empty = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json list = Json::array();
  for (const Node& node : nodes) {
    const std::array<Json, std::tuple_size_v<Row>> values{node.id,
                                                          node.type,
                                                          name_of(node.status),
                                                          unless_empty(node.hostname),
                                                          node.pid != 0 ? Json(node.pid) : Json(),
                                                          node.tags,
                                                          unless_empty(time_of(node.last_heartbeat)),
                                                          node.config_version,
                                                          unless_empty(node.release)};
    Json& entry = list.emplace_back();
    for (std::size_t column = 0; column < values.size(); ++column) entry[headings[column]] = values[column];
  }
  return line_of(list);
}

std::string as_json(const std::string& type, const Config& config) {
  return line_of({{"Type", type}, {"ConfigVersion", config.version}, {"Text", config.text}});
}

}  // namespace weft::management
