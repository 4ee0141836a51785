#include <dirent.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "mpi/dynamic/actor.hpp"

namespace weft::test {
namespace {

using std::to_string;

void leave(MPI_Comm comm) { MPI_Comm_disconnect(&comm); }

void work_with_children(const Words& info) {
  MPI_Comm children = spawn_self({"work_with_parents"}, 2, MPI_COMM_WORLD, info_of(info));
  work_together(children, false);
  leave(children);
}

void work_with_parents(const Words& /*arguments*/) {
  const MPI_Comm former = parent();
  work_together(former, true);
  leave(former);
  // Only the handle of a communicator that has been destroyed is given out again.
  bool is_reused = false;
  for (int round = 0; round < 1000 && !is_reused; ++round) {
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    is_reused = copy == former;
    if (!is_reused) MPI_Comm_free(&copy);
  }
  if (!is_reused) say("the parent is still held");
  if (parent() != MPI_COMM_NULL) say("the parent is still there");
}

int attribute(int key) {
  int* value = nullptr;
  int is_set = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, key, static_cast<void*>(&value), &is_set);
  return is_set != 0 ? *value : -1;
}

void describe(const Words& arguments) {
  std::array<char, PATH_MAX> directory{};
  const char* colour = std::getenv("COLOUR");
  std::string line = to_string(rank_in(MPI_COMM_WORLD)) + " of " + to_string(size_of(MPI_COMM_WORLD)) +
                     ", program " + to_string(attribute(MPI_APPNUM)) + ", in " +
                     ::getcwd(directory.data(), directory.size()) + ", " +
                     (colour != nullptr ? colour : "grey");
  for (const std::string& argument : arguments) line += " [" + argument + "]";
  say(line);
}

std::string list_of(const std::vector<int>& codes) {
  std::string list;
  for (const int code : codes) list += code == MPI_SUCCESS ? '+' : code == MPI_ERR_SPAWN ? '-' : '?';
  return list;
}

void spawn_two_programs(const Words& /*arguments*/) {
  std::string path = own_path();
  std::string name = path.substr(path.rfind('/') + 1);
  Words words{"describe", ":", "", "-n 2"};
  std::array commands{name.data(), path.data()};
  std::array<char*, 5> first{words[0].data(), words[1].data(), words[2].data(), words[3].data(), nullptr};
  std::array<char*, 2> second{words[0].data(), nullptr};
  std::array argvs{first.data(), second.data()};
  const std::array counts{1, 4};
  const std::array infos{
      info_of({"path", path.substr(0, path.rfind('/')), "wdir", "/usr", "env", "A=b\nCOLOUR=dark red"}),
      info_of({"soft", "9,0:7:5,8:-4:-6"})};
  std::vector<int> codes(6, -1);
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Comm_spawn_multiple(2, commands.data(), argvs.data(), counts.data(), infos.data(), 0, MPI_COMM_WORLD,
                          &children, codes.data());
  say(list_of(codes));
}

// PROGRAM COUNT [KEY VALUE]...
void try_to_spawn(const Words& arguments) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  std::vector<int> codes(2, -1);
  MPI_Comm children = MPI_COMM_NULL;
  const int code = MPI_Comm_spawn(arguments[0].c_str(), MPI_ARGV_NULL, std::stoi(arguments[1]),
                                  info_of({arguments.begin() + 2, arguments.end()}), 0, MPI_COMM_WORLD,
                                  &children, codes.data());
  say(list_of(codes) + " " + outcome(code));
}

// The root has no room for a copy of its argument.
void spawn_without_memory(const Words& /*arguments*/) {
  constexpr std::size_t mebibyte = 1U << 20;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Barrier(MPI_COMM_WORLD);
  const bool is_root = rank_in(MPI_COMM_WORLD) == 0;
  std::string argument(is_root ? 96 * mebibyte : 0, 'x');
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlimit limit{(pages * ::getpagesize()) + (32 * mebibyte), RLIM_INFINITY};
  if (is_root) ::setrlimit(RLIMIT_AS, &limit);
  std::array<char*, 2> argv{argument.data(), nullptr};
  MPI_Comm children = MPI_COMM_NULL;
  say(outcome(MPI_Comm_spawn("true", argv.data(), 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                             MPI_ERRCODES_IGNORE)));
}

// [HANDLER]...: each generation says what it starts with, and gives the next its HANDLER, unless that is "-".
void pass_on_errhandlers(const Words& arguments) {
  std::array<char, MPI_MAX_INFO_VAL> name{};
  int room = name.size();
  int is_set = 0;
  MPI_Info_get_string(MPI_INFO_ENV, "mpi_initial_errhandler", &room, name.data(), &is_set);
  std::string line = to_string(arguments.size()) + " " + name.data() + " ";
  for (const MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF, parent()}) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    if (comm != MPI_COMM_NULL) MPI_Comm_get_errhandler(comm, &handler);
    line += handler == MPI_ERRORS_RETURN ? 'r' : handler == MPI_ERRORS_ARE_FATAL ? 'f' : '-';
  }
  say(line);
  if (arguments.empty()) return;
  Words rest = arguments;
  rest[0] = "pass_on_errhandlers";
  MPI_Comm child =
      spawn_self(rest, 1, MPI_COMM_WORLD,
                 arguments[0] == "-" ? MPI_INFO_NULL : info_of({"mpi_initial_errhandler", arguments[0]}));
  MPI_Comm_free(&child);
}

long descriptors_in_use() {
  long count = 0;
  DIR* folder = ::opendir("/proc/self/fd");
  if (folder == nullptr) return -1;
  while (::readdir(folder) != nullptr) ++count;
  ::closedir(folder);
  return count;
}

long mappings() {
  long count = 0;
  std::FILE* file = std::fopen("/proc/self/maps", "re");
  if (file == nullptr) return -1;
  for (int letter = 0; (letter = std::fgetc(file)) != EOF;) count += letter == '\n' ? 1 : 0;
  std::fclose(file);
  return count;
}

// Children take their time to end, so the least of some rounds is what counts.
void spawn_in_rounds(const Words& arguments) {
  constexpr int sample = 25;
  std::array<long, 3> least{};
  for (int round = 0; round < std::stoi(arguments[0]); ++round) {
    MPI_Comm children = spawn_self({"one_round"}, 2);
    if (merge_and_reduce(children, false) != 3) say("the sum is wrong");
    leave(children);
    const std::array now{static_cast<long>(::mallinfo2().uordblks), descriptors_in_use(), mappings()};
    for (std::size_t kind = 0; kind < now.size(); ++kind)
      least[kind] = round % sample == 0 ? now[kind] : std::min(least[kind], now[kind]);
    if (round % sample == sample - 1)
      say(to_string(least[0]) + " " + to_string(least[1]) + " " + to_string(least[2]));
  }
}

void one_round(const Words& /*arguments*/) {
  if (merge_and_reduce(parent(), true) != 3) say("the sum is wrong");
  leave(parent());
}

void die(const Words& /*arguments*/) {
  MPI_Recv(nullptr, 0, MPI_INT, 0, 0, parent(), MPI_STATUS_IGNORE);
  ::raise(SIGKILL);
}

void fall_with_a_child(const Words& /*arguments*/) {
  MPI_Sendrecv(nullptr, 0, MPI_INT, 0, 0, nullptr, 0, MPI_INT, 0, 0, spawn_self({"die"}, 1),
               MPI_STATUS_IGNORE);
}

// For two ranks, each with a wildcard receive pending on their own world while the child dies.
void outlive_a_child(const Words& /*arguments*/) {
  const int rank = rank_in(MPI_COMM_WORLD);
  MPI_Comm child = spawn_self({"die"}, 1);
  MPI_Comm_set_errhandler(child, MPI_ERRORS_RETURN);
  MPI_Request pending = MPI_REQUEST_NULL;
  MPI_Irecv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &pending);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) MPI_Send(nullptr, 0, MPI_INT, 0, 0, child);
  say(outcome(MPI_Recv(nullptr, 0, MPI_INT, rank == 0 ? 0 : MPI_ANY_SOURCE, 0, child, MPI_STATUS_IGNORE)));
  say(outcome(MPI_Barrier(child)));

  MPI_Send(nullptr, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
  MPI_Wait(&pending, MPI_STATUS_IGNORE);
  MPI_Sendrecv(nullptr, 0, MPI_INT, 1 - rank, 1, nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  leave(child);
  work_with_children({});
}

void leave_a_child_behind(const Words& arguments) { leave(spawn_self({"end_late", arguments[0]}, 1)); }

void end_late(const Words& arguments) {
  leave(parent());
  MPI_Finalize();
  ::usleep(200'000);
  say("the child is done");
  std::exit(std::stoi(arguments[0]));
}

// Generations, each of which says its process id.
void linger(const Words& arguments) {
  if (const int left = std::stoi(arguments[0]) - 1; left > 0)
    leave(spawn_self({"linger", to_string(left)}, 1));
  if (parent() != MPI_COMM_NULL) leave(parent());
  say(to_string(::getpid()));
  ::sleep(60);
}

void send_and_let_go(const Words& /*arguments*/) {
  static std::vector<int> message(1'000'000, 7);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(message.data(), static_cast<int>(message.size()), MPI_INT, 0, 0, parent(), &request);
  MPI_Request_free(&request);
}

void receive_late(const Words& /*arguments*/) {
  MPI_Comm child = spawn_self({"send_and_let_go"}, 1);
  ::usleep(200'000);
  std::vector<int> message(1'000'000);
  MPI_Recv(message.data(), static_cast<int>(message.size()), MPI_INT, 0, 0, child, MPI_STATUS_IGNORE);
  say(to_string(message.back()));
}

// A second job of children comes to know the first only through a merged communicator of their parent's.
void gather_generations(const Words& arguments) {
  MPI_Comm all = MPI_COMM_WORLD;
  if (parent() != MPI_COMM_NULL) MPI_Intercomm_merge(parent(), 1, &all);
  for (int left = std::stoi(arguments[0]); left > 0; --left) {
    MPI_Intercomm_merge(spawn_self({"gather_generations", to_string(left - 1)}, 1, all), 0, &all);
  }
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm halves = MPI_COMM_NULL;
  const int side = rank_in(all) % 2;
  MPI_Comm_split(all, side, 0, &half);
  MPI_Intercomm_create(half, 0, all, 1 - side, 0, &halves);
  work_together(halves, side == 1);
}

}  // namespace

Parts spawning_parts() {
  return {{"work_with_children", work_with_children},
          {"work_with_parents", work_with_parents},
          {"describe", describe},
          {"spawn_two_programs", spawn_two_programs},
          {"try_to_spawn", try_to_spawn},
          {"spawn_in_rounds", spawn_in_rounds},
          {"spawn_without_memory", spawn_without_memory},
          {"pass_on_errhandlers", pass_on_errhandlers},
          {"one_round", one_round},
          {"die", die},
          {"fall_with_a_child", fall_with_a_child},
          {"outlive_a_child", outlive_a_child},
          {"leave_a_child_behind", leave_a_child_behind},
          {"end_late", end_late},
          {"linger", linger},
          {"send_and_let_go", send_and_let_go},
          {"receive_late", receive_late},
          {"gather_generations", gather_generations},
          {"universe", [](const Words&) { say(to_string(attribute(MPI_UNIVERSE_SIZE))); }}};
}

}  // namespace weft::test
