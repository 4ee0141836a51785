#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>

#include "base/hex.hpp"
#include "base/text.hpp"
#include "bootstrap/foreign/manager.hpp"

namespace weft::bootstrap {
namespace {

/// Slurm takes 1,024 bytes for a whole line.
constexpr std::size_t longest_value = 768;

/// Of a line such as "cmd=get_result rc=0 value=x".
std::string_view field_of(std::string_view line, std::string_view name) {
  for (const std::string_view word : split(line, ' ')) {
    if (word.starts_with(name) && word.substr(name.size()).starts_with('='))
      return word.substr(name.size() + 1);
  }
  return {};
}

class Pmi final : public Manager {
 public:
  Pmi(int socket, const Place& place) noexcept : socket_(socket), place_(place) {}

  Result<> open();
  [[nodiscard]] Place place() const override { return place_; }
  Result<std::vector<Blob>> share(Bytes ours, int speakers) override;
  void finalize() noexcept override { std::ignore = ask("cmd=finalize", "finalize_ack"); }
  void abort_job(int status) noexcept override {
    std::ignore = say(fmt::format("cmd=abort exitcode={}", status));
  }

 private:
  [[nodiscard]] Result<> say(std::string line) const;
  [[nodiscard]] Result<std::string> ask(const std::string& line, std::string_view answer) const;
  [[nodiscard]] Result<> put(Bytes ours) const;
  [[nodiscard]] Result<Blob> get(int rank) const;
  [[nodiscard]] std::string address_of(int rank, std::size_t piece) const {
    return fmt::format("kvsname={} key=weft-{}-{}-{}", store_, round_, rank, piece);
  }
  void sleep_until(short events) const noexcept {
    pollfd request{.fd = socket_, .events = events};
    ::poll(&request, 1, -1);
  }

  int socket_;  // Never closed: the manager would take that for our end.
  Place place_;
  std::string store_;
  std::size_t piece_size_ = longest_value;
  int round_ = 0;
};

Result<> Pmi::open() {
  return ask("cmd=init pmi_version=1 pmi_subversion=1", "response_to_init")
      .and_then([&](const std::string& /*line*/) { return ask("cmd=get_maxes", "maxes"); })
      .and_then([&](const std::string& line) {
        const std::size_t room = to_number<std::size_t>(field_of(line, "vallen_max")).value_or(0);
        piece_size_ = std::clamp<std::size_t>(room, 16, longest_value) - 2;  // For a mark and a null.
        return ask("cmd=get_appnum", "appnum");
      })
      .and_then([&](const std::string& line) {
        place_.program = std::max(to_number(field_of(line, "appnum")).value_or(0), 0);
        return ask("cmd=get_my_kvsname", "my_kvsname");
      })
      .map([&](const std::string& line) { store_ = field_of(line, "kvsname"); });
}

Result<std::vector<Blob>> Pmi::share(Bytes ours, int speakers) {
  ++round_;
  if (auto stored = place_.rank < speakers ? put(ours) : Result<>(); !stored) return Failure(stored.error());
  if (auto met = ask("cmd=barrier_in", "barrier_out"); !met) return Failure(met.error());
  std::vector<Blob> parts;
  for (int rank = 0; rank < speakers; ++rank) {
    Result<Blob> part = get(rank);
    if (!part) return Failure(part.error());
    parts.push_back(std::move(*part));
  }
  return parts;
}

// In hexadecimal pieces, each of which ends with '+' if another follows, and otherwise with '.'.
Result<> Pmi::put(Bytes ours) const {
  const std::string digits = to_hex(ours);
  std::string_view rest = digits;
  for (std::size_t piece = 0;; ++piece, rest.remove_prefix(piece_size_)) {
    const bool is_last = rest.size() <= piece_size_;
    const auto stored = ask(fmt::format("cmd=put {} value={}{}", address_of(place_.rank, piece),
                                        rest.substr(0, piece_size_), is_last ? '.' : '+'),
                            "put_result");
    if (!stored) return Failure(stored.error());
    if (is_last) return {};
  }
}

Result<Blob> Pmi::get(int rank) const {
  std::string digits = "+";
  for (std::size_t piece = 0; digits.ends_with('+'); ++piece) {
    const auto line = ask("cmd=get " + address_of(rank, piece), "get_result");
    if (!line) return Failure(line.error());
    digits.pop_back();
    digits += field_of(*line, "value");
  }
  if (digits == ".") return Blob();
  if (digits.ends_with('.')) {
    digits.pop_back();
    if (std::optional<Blob> part = from_hex(digits)) return std::move(*part);
  }
  return fail(Errc::bad_frame, fmt::format("PMI has garbled the address of rank {}", rank));
}

Result<> Pmi::say(std::string line) const {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    sleep_until(POLLOUT);
    const ssize_t count = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && !would_block()) return fail_errno("writing to PMI_FD");
    rest.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return {};
}

Result<std::string> Pmi::ask(const std::string& line, std::string_view answer) const {
  if (auto said = say(line); !said) return Failure(said.error());
  std::string reply;
  for (std::array<char, 2048> piece; !reply.ends_with('\n');) {
    sleep_until(POLLIN);
    const ssize_t count = ::recv(socket_, piece.data(), piece.size(), 0);
    if (count == 0) return fail(Errc::peer_closed, "it has closed PMI_FD");
    if (count < 0 && !would_block()) return fail_errno("reading from PMI_FD");
    reply.append(piece.data(), std::max<ssize_t>(count, 0));
  }
  reply.pop_back();
  if (field_of(reply, "cmd") == answer && to_number(field_of(reply, "rc")).value_or(0) == 0) return reply;
  return fail(Errc::bad_frame, fmt::format("it answered PMI's '{}' with '{}'", field_of(line, "cmd"), reply));
}

/// PMI itself does not say. Hydra and Slurm do.
void find_neighbours(const char* const* environment, Place& place) {
  const std::string_view tasks = look_up(environment, "SLURM_GTIDS");
  const std::optional<int> hydra_size = to_number(look_up(environment, "MPI_LOCALNRANKS"));
  place.local_size = hydra_size.value_or(static_cast<int>(split(tasks, ',').size()));
  place.local_rank =
      to_number(look_up(environment, hydra_size ? "MPI_LOCALRANKID" : "SLURM_LOCALID")).value_or(0);
}

}  // namespace

bool has_pmi_socket(const char* const* environment) {
  const int socket = to_number(look_up(environment, "PMI_FD")).value_or(-1);
  struct stat status{};
  return ::fstat(socket, &status) == 0 && S_ISSOCK(status.st_mode) && ::fcntl(socket, F_GETFD) == 0;
}

Result<std::unique_ptr<Manager>> connect_pmi(const char* const* environment) {
  const auto number = [&](std::string_view name) {
    return to_number(look_up(environment, name)).value_or(-1);
  };
  Place place{.rank = number("PMI_RANK"), .size = number("PMI_SIZE")};
  if (place.rank < 0 || place.rank >= place.size)
    return fail(Errc::invalid, "PMI_FD is set, but PMI_RANK and PMI_SIZE do not name a rank of a job");
  find_neighbours(environment, place);
  ::fcntl(number("PMI_FD"), F_SETFD, FD_CLOEXEC);
  auto pmi = std::make_unique<Pmi>(number("PMI_FD"), place);
  if (auto opened = pmi->open(); !opened) return Failure(opened.error());
  return pmi;
}

}  // namespace weft::bootstrap
