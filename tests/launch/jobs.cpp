#include "launch/jobs.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/text.hpp"

namespace weft::test {

namespace fs = std::filesystem;

Command job(const Words& spaced, const Words& last) {
  Command command{.words = {staged("bin/weft"), "run"},
                  .environment = {"MPIEXEC_TIMEOUT", "OMP_NUM_THREADS"}};
  for (const std::string& text : spaced) {
    if (text.starts_with('/')) {
      command.words.push_back(text);
      continue;
    }
    for (const std::string_view word : split(text, ' ')) {
      if (!word.empty()) command.words.emplace_back(word);
    }
  }
  command.words.insert(command.words.end(), last.begin(), last.end());
  return command;
}

Command shell_job(const std::string& options, const std::string& script) {
  return job({options, "sh -c"}, {script});
}

std::string built(const std::string& name) { return WEFT_ACTORS "/" + name; }

std::vector<std::string> sorted_lines(std::string_view text) {
  std::vector<std::string> lines = lines_of(text);
  std::ranges::sort(lines);
  return lines;
}

std::vector<pid_t> pids_in(std::string_view text) {
  std::vector<pid_t> pids;
  for (const std::string& line : lines_of(text)) {
    if (line.starts_with("pid ")) pids.push_back(std::stoi(line.substr(4)));
  }
  return pids;
}

char state_of(pid_t pid) {
  std::string stat;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), stat);
  return stat.empty() ? 'X' : stat.at(stat.rfind(')') + 2);
}

bool reaches(pid_t pid, std::string_view states) {
  for (int attempt = 0; attempt < 5000; ++attempt, ::usleep(1000)) {
    if (states.find(state_of(pid)) != std::string_view::npos) return true;
  }
  return false;
}

testing::AssertionResult failed_with(const Outcome& outcome, int status, std::string_view text) {
  const bool one_message = outcome.err.starts_with("weft: ") && lines_of(outcome.err).size() == 1;
  if (!outcome.timed_out && outcome.status == status && one_message &&
      outcome.err.find(text) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << outcome;
}

testing::AssertionResult printed(const Outcome& outcome, Words lines) {
  std::ranges::sort(lines);
  if (!outcome.timed_out && outcome.status == 0 && outcome.err.empty() &&
      sorted_lines(outcome.out) == lines) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << outcome;
}

Scratch::Scratch() : path_(fs::canonical(fs::temp_directory_path()) / "weft-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category(), "mkdtemp");
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& name, std::string_view contents, bool executable) const {
  const fs::path file = fs::path(path_) / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file) << contents;
  if (executable) fs::permissions(file, fs::perms::owner_all);
  return file;
}

}  // namespace weft::test
