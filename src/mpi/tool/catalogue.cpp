#include "mpi/tool/catalogue.hpp"

#include <array>

#include "mpi/common/immortal.hpp"

namespace weft::mpi::tool {
namespace {

using fabric::Statistics;

// In the order of Topic.
constexpr std::array categories{
    Category{{"weft", "All that Weft offers to tools.", Topic::weft}},
    Category{{"settings", "The WEFT_* variables, which can be written until MPI starts.", Topic::weft}},
    Category{{"matching", "How messages meet their receives, also those inside collectives.", Topic::weft}},
    Category{{"transfers", "How data travels.", Topic::weft}},
    Category{{"progress", "The work of the engine.", Topic::weft}},
    Category{{"errors", "What goes wrong.", Topic::weft}},
};

constexpr auto performance_variables = std::to_array<PerformanceVariable>({
    {{"posted_receives", "Receives that wait for a message.", Topic::matching},
     VariableClass::level,
     &Statistics::posted_receives},
    {{"waiting_messages", "Messages that wait for a receive.", Topic::matching},
     VariableClass::level,
     &Statistics::waiting_messages},
    {{"waiting_bytes", "What is held here of the messages that wait for a receive.", Topic::matching},
     VariableClass::level,
     &Statistics::waiting_bytes},
    {{"early_messages", "Messages that came before their receive.", Topic::matching},
     VariableClass::counter,
     &Statistics::early_messages},
    {{"offers", "Messages whose data stayed here until the receiver asked for it.", Topic::transfers},
     VariableClass::counter,
     &Statistics::offers},
    {{"offered_bytes", "The data of the offers.", Topic::transfers},
     VariableClass::aggregate,
     &Statistics::offered_bytes},
    {{"offers_for_lack_of_credit", "Offers that a larger WEFT_EAGER_BUDGET would have avoided.",
      Topic::transfers},
     VariableClass::counter,
     &Statistics::offers_for_lack_of_credit},
    {{"bytes_copied_directly", "Data that came straight from a sender's buffer.", Topic::transfers},
     VariableClass::aggregate,
     &Statistics::bytes_copied_directly},
    {{"connections", "Processes that this one is connected to.", Topic::transfers},
     VariableClass::level,
     &Statistics::connections},
    {{"steps", "How often the links were polled.", Topic::progress},
     VariableClass::counter,
     &Statistics::steps},
});

constexpr Id log_levels{2};
constexpr Id error_elements{3};

// In the order of Event.
constexpr std::array event_types{
    EventType{{"error_raised",
               "A call has failed, and its error handler is about to run. The class is numbered as in the "
               "standard ABI. The rank is that whose end is the cause, or -1.",
               Topic::errors},
              error_elements},
};

constexpr std::array sources{Source{{"monotonic", "The clock behind MPI_Wtime.", Topic::weft}}};

std::vector<ControlVariable> list_settings() {
  std::vector<ControlVariable> variables;
  for (const Setting& setting : all_settings()) {
    // What the launcher sets, and the wrappers' compilers, are nothing that a running program can control.
    if (setting.parse == nullptr || setting.type == "command") continue;
    variables.push_back({{setting.name, setting.help, Topic::settings},
                         &setting,
                         setting.name == "WEFT_LOG" ? log_levels : Id::none});
  }
  return variables;
}

template <class T>
std::span<const T> if_initialized(std::span<const T> items) {
  require_initialized();
  return items;
}

}  // namespace

template <>
std::span<const ControlVariable> all() {
  static const Immortal<std::vector<ControlVariable>> variables(list_settings());
  return if_initialized<ControlVariable>(variables.value);
}
template <>
std::span<const PerformanceVariable> all() {
  return if_initialized<PerformanceVariable>(performance_variables);
}
template <>
std::span<const EventType> all() {
  return if_initialized<EventType>(event_types);
}
template <>
std::span<const Category> all() {
  return if_initialized<Category>(categories);
}
template <>
std::span<const Source> all() {
  return if_initialized<Source>(sources);
}

const Enumeration& enumeration(Id id) {
  static const Immortal<Enumeration> levels(Enumeration{"log_level", {"error", "warning", "info"}});
  static const Immortal<Enumeration> elements(Enumeration{"error_raised", {"error_class", "ended_rank"}});
  require_initialized();
  if (id != log_levels && id != error_elements) refuse(Refusal::invalid_handle);
  return id == log_levels ? levels.value : elements.value;
}

std::string_view item_of(const Enumeration& enumeration, int index) {
  if (index < 0 || index >= std::ssize(enumeration.items)) refuse(Refusal::invalid_index);
  return enumeration.items[index];
}

}  // namespace weft::mpi::tool
