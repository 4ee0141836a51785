#include "mpi/errors/codes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "mpi/common/immortal.hpp"

namespace weft::mpi {
namespace {

struct ClassText {
  std::string_view name;
  std::string_view meaning;
};

constexpr auto class_texts = std::to_array<ClassText>({
    {"MPI_SUCCESS", "no error"},
    {"MPI_ERR_BUFFER", "invalid buffer"},
    {"MPI_ERR_COUNT", "invalid count"},
    {"MPI_ERR_TYPE", "invalid datatype"},
    {"MPI_ERR_TAG", "invalid tag"},
    {"MPI_ERR_COMM", "invalid communicator"},
    {"MPI_ERR_RANK", "invalid rank"},
    {"MPI_ERR_REQUEST", "invalid request"},
    {"MPI_ERR_ROOT", "invalid root"},
    {"MPI_ERR_GROUP", "invalid group"},
    {"MPI_ERR_OP", "invalid operation"},
    {"MPI_ERR_TOPOLOGY", "invalid topology"},
    {"MPI_ERR_DIMS", "invalid dimensions"},
    {"MPI_ERR_ARG", "invalid argument"},
    {"MPI_ERR_UNKNOWN", "unknown error"},
    {"MPI_ERR_TRUNCATE", "the message is longer than the buffer"},
    {"MPI_ERR_OTHER", "an error of no other class"},
    {"MPI_ERR_INTERN", "internal error"},
    {"MPI_ERR_PENDING", "the request has not completed"},
    {"MPI_ERR_IN_STATUS", "the error is in a status"},
    {"MPI_ERR_ACCESS", "permission denied"},
    {"MPI_ERR_AMODE", "invalid access mode"},
    {"MPI_ERR_ASSERT", "invalid assertion"},
    {"MPI_ERR_BAD_FILE", "invalid file name"},
    {"MPI_ERR_BASE", "invalid base address"},
    {"MPI_ERR_CONVERSION", "a data conversion function failed"},
    {"MPI_ERR_DISP", "invalid displacement"},
    {"MPI_ERR_DUP_DATAREP", "the data representation is already registered"},
    {"MPI_ERR_FILE_EXISTS", "the file exists"},
    {"MPI_ERR_FILE_IN_USE", "the file is in use"},
    {"MPI_ERR_FILE", "invalid file"},
    {"MPI_ERR_INFO_KEY", "invalid info key"},
    {"MPI_ERR_INFO_NOKEY", "no such info key"},
    {"MPI_ERR_INFO_VALUE", "invalid info value"},
    {"MPI_ERR_INFO", "invalid info object"},
    {"MPI_ERR_IO", "input or output failed"},
    {"MPI_ERR_KEYVAL", "invalid attribute key"},
    {"MPI_ERR_LOCKTYPE", "invalid lock type"},
    {"MPI_ERR_NAME", "no such service name"},
    {"MPI_ERR_NO_MEM", "out of memory"},
    {"MPI_ERR_NOT_SAME", "the ranks disagree on a collective call"},
    {"MPI_ERR_NO_SPACE", "out of space"},
    {"MPI_ERR_NO_SUCH_FILE", "no such file"},
    {"MPI_ERR_PORT", "invalid port name"},
    {"MPI_ERR_QUOTA", "quota exceeded"},
    {"MPI_ERR_READ_ONLY", "the file is read-only"},
    {"MPI_ERR_RMA_ATTACH", "the memory cannot be attached"},
    {"MPI_ERR_RMA_CONFLICT", "conflicting accesses to a window"},
    {"MPI_ERR_RMA_RANGE", "the access lies outside the window"},
    {"MPI_ERR_RMA_SHARED", "the memory cannot be shared"},
    {"MPI_ERR_RMA_SYNC", "wrong synchronisation of a window"},
    {"MPI_ERR_SERVICE", "the service name is not published"},
    {"MPI_ERR_SIZE", "invalid size"},
    {"MPI_ERR_SPAWN", "the processes could not be started"},
    {"MPI_ERR_UNSUPPORTED_DATAREP", "unsupported data representation"},
    {"MPI_ERR_UNSUPPORTED_OPERATION", "unsupported operation"},
    {"MPI_ERR_WIN", "invalid window"},
    {"MPI_ERR_RMA_FLAVOR", "the window is of the wrong flavour"},
    {"MPI_ERR_PROC_ABORTED", "a process has ended"},
    {"MPI_ERR_VALUE_TOO_LARGE", "the value is too large for its argument"},
    {"MPI_ERR_SESSION", "invalid session"},
    {"MPI_ERR_ERRHANDLER", "invalid error handler"},
    {"MPI_ERR_ABI", "the call does not suit this ABI"},
});
static_assert(class_texts.size() == static_cast<std::size_t>(ErrorClass::abi) + 1);

constexpr int first_tool_code = 1001;
constexpr auto tool_texts = std::to_array<ClassText>({
    {"MPI_T_ERR_CANNOT_INIT", "the tool interface cannot start"},
    {"MPI_T_ERR_NOT_ACCESSIBLE", "that is not accessible now"},
    {"MPI_T_ERR_NOT_INITIALIZED", "the tool interface is not initialized"},
    {"MPI_T_ERR_NOT_SUPPORTED", "the tool interface does not support that"},
    {"MPI_T_ERR_MEMORY", "out of memory"},
    {"MPI_T_ERR_INVALID", "invalid argument or value"},
    {"MPI_T_ERR_INVALID_INDEX", "invalid index"},
    {"MPI_T_ERR_INVALID_ITEM", "invalid item of an enumeration"},
    {"MPI_T_ERR_INVALID_SESSION", "invalid session of performance variables"},
    {"MPI_T_ERR_INVALID_HANDLE", "invalid handle"},
    {"MPI_T_ERR_INVALID_NAME", "nothing has that name"},
    {"MPI_T_ERR_OUT_OF_HANDLES", "out of handles"},
    {"MPI_T_ERR_OUT_OF_SESSIONS", "out of sessions"},
    {"MPI_T_ERR_CVAR_SET_NOT_NOW", "the variable cannot be set once MPI has started"},
    {"MPI_T_ERR_CVAR_SET_NEVER", "the variable can never be set"},
    {"MPI_T_ERR_PVAR_NO_WRITE", "the variable is read-only"},
    {"MPI_T_ERR_PVAR_NO_STARTSTOP", "the variable cannot be started or stopped"},
    {"MPI_T_ERR_PVAR_NO_ATOMIC", "the variable cannot be read and reset at once"},
});

constexpr auto extension_texts = std::to_array<ClassText>({
    {"MPIX_ERR_PROC_FAILED", "a process has failed"},
    {"MPIX_ERR_PROC_FAILED_PENDING", "a process that might have sent the message has failed"},
    {"MPIX_ERR_REVOKED", "the communicator has been revoked"},
});

constexpr int last_code = static_cast<int>(ErrorClass::last_code);
constexpr ClassText last_code_text{"MPI_ERR_LASTCODE", "the last predefined error code"};
constexpr std::size_t longest_text = 511;

// Null unless the class is predefined.
const ClassText* text_of(int code) noexcept {
  if (code == last_code) return &last_code_text;
  if (code >= first_tool_code && code - first_tool_code < std::ssize(tool_texts))
    return &tool_texts[code - first_tool_code];
  constexpr int first_extension = static_cast<int>(ErrorClass::proc_failed);
  if (code >= first_extension && code < first_extension + std::ssize(extension_texts))
    return &extension_texts[code - first_extension];
  return code >= 0 && code < std::ssize(class_texts) ? &class_texts[code] : nullptr;
}

struct AddedCode {
  int error_class;  // For a class, itself.
  std::string text;
};

struct Registry {
  std::mutex mutex;
  std::map<int, AddedCode> added;
  std::map<int, std::string> latest_details;

  // Numbers depend only on what is in use, so ranks that add and remove alike agree on them.
  [[nodiscard]] int next_code() const { return (added.empty() ? last_code : added.rbegin()->first) + 1; }

  AddedCode& find(std::string_view argument, int code) {
    const auto found = added.find(code);
    if (found == added.end()) reject(ErrorClass::arg, argument, code, "the program has added no such number");
    return found->second;
  }

  const AddedCode& find_valid(int code) {
    if (!added.contains(code)) reject(ErrorClass::arg, "errorcode", code, "there is no such error code");
    return added.at(code);
  }

  void remove(std::string_view argument, int code) {
    if (!find(argument, code).text.empty()) reject(ErrorClass::arg, argument, code, "it still has a string");
    added.erase(code);
  }
};

// The registry, locked for as long as this lives.
class LockedRegistry {
 public:
  Registry* operator->() const noexcept { return &registry(); }

 private:
  static Registry& registry() noexcept {
    static Immortal<Registry> instance;
    return instance.value;
  }

  std::scoped_lock<std::mutex> lock_{registry().mutex};
};

}  // namespace

bool is_error_code(int code) { return text_of(code) != nullptr || LockedRegistry()->added.contains(code); }

int class_of_error(int code) {
  return text_of(code) != nullptr ? code : LockedRegistry()->find_valid(code).error_class;
}

std::string error_name(int code) {
  const ClassText* text = text_of(code);
  return text != nullptr ? std::string(text->name) : fmt::format("error code {}", code);
}

std::string error_string(int code) {
  const LockedRegistry registry;
  const ClassText* text = text_of(code);
  if (text == nullptr) return registry->find_valid(code).text;
  return fmt::format("{}: {}{}", text->name, text->meaning, registry->latest_details[code]);
}

void remember_problem(const Problem& problem, std::string_view call) {
  LockedRegistry()->latest_details[static_cast<int>(problem.error_class)] =
      fmt::format("; last in {}: {}", call, problem.message);
}

int add_error_class() {
  const LockedRegistry registry;
  const int code = registry->next_code();
  registry->added[code] = {code};
  return code;
}

int add_error_code(int error_class) {
  const LockedRegistry registry;
  if (text_of(error_class) == nullptr &&
      registry->find("errorclass", error_class).error_class != error_class) {
    reject(ErrorClass::arg, "errorclass", error_class, "that is a code, not a class");
  }
  const int code = registry->next_code();
  registry->added[code] = {error_class};
  return code;
}

void add_error_string(int code, std::string_view text) {
  if (text.size() > longest_text) {
    reject(ErrorClass::arg, "the length of string", std::ssize(text),
           "it must be below MPI_MAX_ERROR_STRING");
  }
  LockedRegistry()->find("errorcode", code).text = text;
}

void remove_error_class(int error_class) {
  const LockedRegistry registry;
  if (registry->find("errorclass", error_class).error_class != error_class) {
    reject(ErrorClass::arg, "errorclass", error_class, "that is a code, not a class");
  }
  const auto is_in_class = [&](const auto& entry) { return entry.second.error_class == error_class; };
  if (std::ranges::count_if(registry->added, is_in_class) > 1) {
    reject(ErrorClass::arg, "errorclass", error_class, "it still has codes");
  }
  registry->remove("errorclass", error_class);
}

void remove_error_code(int code) {
  const LockedRegistry registry;
  if (registry->find("errorcode", code).error_class == code) {
    reject(ErrorClass::arg, "errorcode", code, "that is a class, not a code");
  }
  registry->remove("errorcode", code);
}

void remove_error_string(int code) { LockedRegistry()->find("errorcode", code).text.clear(); }

int last_used_error_class() {
  const LockedRegistry registry;
  int last = last_code;
  for (const auto& [code, added] : registry->added) last = std::max(last, added.error_class);
  return last;
}

}  // namespace weft::mpi
