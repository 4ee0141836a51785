// Control variables. Their values live in the environment, where MPI finds them when it starts.

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "mpi/environment/process.hpp"
#include "mpi/tool/holdings.hpp"
#include "mpi/tool/variables.hpp"

namespace weft::mpi::tool {
namespace {

constexpr std::size_t text_room = 1024;

const ControlVariable& variable_of(Id handle) {
  const Guard guard;
  return *find_in(holdings<const ControlVariable*>(guard), handle);
}

std::string text_of(const ControlVariable& variable) {
  const Guard guard;
  const std::string_view value = look_up(environ, variable.name);
  return std::string(value.empty() ? variable.setting->default_value : value);
}

std::string text_in(const ControlVariable& variable, const void* value) {
  if (variable.enumeration == Id::none) return static_cast<const char*>(value);
  const auto& items = enumeration(variable.enumeration).items;
  const auto choice = load<unsigned>(static_cast<const std::byte*>(value));
  if (choice >= items.size()) refuse(Refusal::invalid);
  return std::string(items[choice]);
}

}  // namespace

Id open_control(int index) {
  const auto& variable = at<ControlVariable>(index);
  const Guard guard;
  return add_to(holdings<const ControlVariable*>(guard), &variable);
}

void close_control(Id handle) {
  const Guard guard;
  remove_from(holdings<const ControlVariable*>(guard), handle);
}

int length_of(const ControlVariable& variable) noexcept {
  return variable.enumeration == Id::none ? text_room : 1;
}

void read_control(Id handle, void* value) {
  const ControlVariable& variable = variable_of(handle);
  if (value == nullptr) refuse(Refusal::invalid);
  const std::string text = text_of(variable).substr(0, text_room - 1);
  if (variable.enumeration == Id::none) {
    std::copy_n(text.c_str(), text.size() + 1, static_cast<char*>(value));
    return;
  }
  Settings parsed;  // The log level is the one enumeration, and its parser knows every spelling.
  if (!variable.setting->parse(text, parsed)) refuse(Refusal::invalid);
  store(static_cast<std::byte*>(value), static_cast<int>(parsed.log));
}

void write_control(Id handle, const void* value) {
  const ControlVariable& variable = variable_of(handle);
  if (value == nullptr) refuse(Refusal::invalid);
  const std::string text = text_in(variable, value);
  if (Settings parsed; text.size() >= text_room || (!text.empty() && !variable.setting->parse(text, parsed)))
    refuse(Refusal::invalid);
  if (text == text_of(variable)) return;
  if (process.engine != nullptr) refuse(Refusal::cvar_set_not_now);
  const Guard guard;
  if (::setenv(std::string(variable.name).c_str(), text.c_str(), 1) != 0) refuse(Refusal::memory);
}

}  // namespace weft::mpi::tool
