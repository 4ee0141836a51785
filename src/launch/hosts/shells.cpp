#include "launch/hosts/shells.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cctype>

#include "base/text.hpp"
#include "launch/ending.hpp"
#include "launch/hosts/allocation.hpp"
#include "launch/io.hpp"

namespace weft::launch {
namespace {

/// Only if it must be, so that a remote shell may as well run its arguments as they are.
std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("/._-+@:,").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  return fmt::format("'{}'", fmt::join(split(word, '\''), R"('\'')"));
}

Result<Fd> file_in_memory(std::string_view contents) {
  Fd file(::memfd_create("weft-shell", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), contents)) return fail_errno("making a file in memory");
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

/// The reason for a failure comes last, after any banner.
std::string last_words_in(const Fd& file) {
  constexpr std::size_t most_lines = 3;
  ::lseek(file.get(), 0, SEEK_SET);
  std::string text = read_all(file.get());
  std::erase(text, '\r');
  std::vector<std::string_view> lines = split(text, '\n');
  std::erase(lines, "");
  for (const std::string_view line : lines) {
    if (constexpr std::string_view ours = "weft: "; line.starts_with(ours))
      return std::string(line.substr(ours.size()));
  }
  return fmt::format("{}", fmt::join(std::span(lines).last(std::min(lines.size(), most_lines)), " / "));
}

}  // namespace

RemoteShell RemoteShell::choose(const Request& request, const std::string& weft, Duration patience) {
  RemoteShell shell{.weft = weft};
  if (!request.rsh.empty()) {
    // A path may have blanks in it. Otherwise they separate the command's options.
    if (::access(request.rsh.c_str(), X_OK) == 0) return {{request.rsh}, weft};
    for (const std::string_view word : split(request.rsh, ' ')) {
      if (!word.empty()) shell.command.emplace_back(word);
    }
  } else if (is_in_allocation(Environment(environ))) {
    // An agent takes the whole of its host's share, and is no MPI process. Once it has got through it never
    // fails.
    shell.command = {"srun",
                     "--overlap",
                     "--whole",
                     "--ntasks-per-node=1",
                     "--cpu-bind=none",
                     "--mpi=none",
                     "--input=all",
                     "--wait=0",
                     "--no-kill",
                     request.survives ? "--kill-on-bad-exit=0" : "--kill-on-bad-exit=1"};
    shell.is_srun = true;
  } else {
    // Nobody could answer a prompt. Half of the time is for the launcher's own try after an agent's.
    const auto seconds =
        std::max<long>(std::chrono::duration_cast<std::chrono::seconds>(patience).count() / 2, 1);
    shell.command = {"ssh",
                     "-x",
                     "-T",
                     "-oBatchMode=yes",
                     fmt::format("-oConnectTimeout={}", seconds),
                     fmt::format("-oServerAliveInterval={}", seconds)};
  }
  return shell;
}

std::vector<std::string> RemoteShell::command_for(const std::vector<Guest>& guests) const {
  std::vector<std::string> words = command;
  if (is_srun) {
    std::string names;
    for (const Guest& guest : guests) names += (names.empty() ? "" : ",") + guest.name;
    words.insert(words.end(),
                 {fmt::format("--nodes={}", guests.size()), fmt::format("--ntasks={}", guests.size()),
                  "--nodelist=" + names, weft, "launch-agent"});
  } else {
    words.insert(words.end(), {guests.front().name, shell_word(weft), "launch-agent"});
  }
  return words;
}

void Shells::invite(const RemoteShell& shell, Invitation invitation, const std::vector<Guest>& guests) {
  const std::size_t at_a_time = shell.is_srun ? guests.size() : 1;
  for (auto next = guests.begin(); next != guests.end(); next += static_cast<std::ptrdiff_t>(at_a_time)) {
    invitation.guests.assign(next, next + static_cast<std::ptrdiff_t>(at_a_time));
    const Result<> started = start(shell, invitation);
    if (started) continue;
    for (const Guest& guest : invitation.guests)
      launcher_.tell(Topic::shell_ended, guest.host, true, started.error().message);
  }
}

Result<> Shells::start(const RemoteShell& shell, const Invitation& invitation) {
  const Program program{.command = shell.command_for(invitation.guests), .environment = Environment(environ)};
  const Result<std::string> executable = find_executable(program);
  if (!executable) return Failure(executable.error());
  const Result<Fd> input = file_in_memory(invitation.to_line());
  if (!input) return Failure(input.error());
  Result<Fd> output = file_in_memory("");
  if (!output) return Failure(output.error());

  return spawn({.executable = *executable,
                .command = program.command,
                .environment = program.environment,
                .streams = {input->get(), output->get(), output->get()}})
      .map([&](Child child) {
        const pid_t pid = child.pid;
        running_.emplace(
            pid, Running{std::move(child), program.command.front(), std::move(*output), invitation.guests});
      });
}

void Shells::on_child(pid_t pid, int wait_status) {
  const auto found = running_.find(pid);
  if (found == running_.end()) return;
  const bool wants_terminal =
      WIFSTOPPED(wait_status) && (WSTOPSIG(wait_status) == SIGTTIN || WSTOPSIG(wait_status) == SIGTTOU);
  if (WIFSTOPPED(wait_status) && !wants_terminal) return;
  const Running shell = std::move(running_.extract(found).mapped());
  const Ending ending = wants_terminal ? Ending() : Ending::from_wait_status(wait_status);
  // It may have left the agent running in its group.
  if (ending.is_success()) shell.child.lifeline.tie_to(0);

  const std::string words = last_words_in(shell.output);
  const std::string account =
      wants_terminal
          ? fmt::format("{} asks something on the terminal, and must log in without that", shell.name)
          : fmt::format("{} {}{}{}", shell.name, ending.describe(), words.empty() ? "" : ": ", words);
  for (const Guest& guest : shell.guests)
    launcher_.tell(Topic::shell_ended, guest.host, !ending.is_success(), account);
}

}  // namespace weft::launch
