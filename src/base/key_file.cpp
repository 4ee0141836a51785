#include "base/key_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/fd.hpp"
#include "base/hex.hpp"

namespace weft {
namespace {

constexpr std::size_t digits = 2 * sizeof(Key);

Result<std::string> expand(std::string_view path) {
  if (!path.starts_with("~/")) return std::string(path);
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0')
    return fail(Errc::invalid, "HOME is not set, so name a file for the user's key in WEFT_KEY_FILE");
  return fmt::format("{}{}", home, path.substr(1));
}

// The file appears whole or not at all, and of several processes that make it at once, the first wins.
Result<> make(const std::string& path) {
  for (std::size_t slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1))
    ::mkdir(path.substr(0, slash).c_str(), S_IRWXU);

  const std::string text = to_hex(make_random<Key>()) + '\n';
  const std::string attempt = fmt::format("making the key file {} (see WEFT_KEY_FILE)", path);
  std::string draft = path + ".XXXXXX";
  const Fd file(::mkostemp(draft.data(), O_CLOEXEC));
  if (!file) return fail_errno(attempt);
  const bool is_there = ::write(file.get(), text.data(), text.size()) == std::ssize(text) &&
                        ::fsync(file.get()) == 0 &&
                        (::link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST);
  Result<> outcome = is_there ? Result<>() : fail_errno(attempt);
  ::unlink(draft.c_str());
  return outcome;
}

Result<UserKey> read(const std::string& path) {
  const std::string attempt = "reading the key file " + path;
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  std::array<char, 2 * digits> text{};
  const ssize_t size =
      file && ::fstat(file.get(), &status) == 0 ? ::read(file.get(), text.data(), text.size()) : -1;
  if (size < 0) return fail_errno(attempt);
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0)
    return fail(Errc::denied, fmt::format("other users can reach the key file. Run: chmod 600 {}", path));

  const std::optional<Blob> key = from_hex({text.data(), static_cast<std::size_t>(size)});
  if (!key || key->size() != sizeof(Key)) {
    return fail(Errc::invalid,
                fmt::format("the key file {} does not hold {} hexadecimal digits. Copy it again, "
                            "or remove it to have a new key made",
                            path, digits));
  }
  return UserKey{.key = load<Key>(key->data()), .path = path};
}

}  // namespace

Result<UserKey> load_user_key(std::string_view path) {
  return expand(path).and_then([](const std::string& file) {
    const bool is_missing = ::access(file.c_str(), F_OK) != 0 && errno == ENOENT;
    return (is_missing ? make(file) : Result<>()).and_then([&] { return read(file); });
  });
}

}  // namespace weft
