#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/exec_array.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "launch/environment.hpp"

namespace weft::cli {
namespace {

using Words = std::vector<std::string>;

Words operator+(Words front, const Words& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

/// A variable may hold a command of several words, such as "ccache gcc".
Words words_of(std::string_view command) {
  Words words;
  for (const std::string_view word : split(command, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

/// How a wrapper's compiler is chosen. Each variable is one of the makers' prefixes and the `suffix`.
struct Choice {
  std::string_view option;
  std::string_view suffix;
  std::string_view fallback;
};

/// By Language.
constexpr std::array<Choice, 3> compiler_choices{
    {{"-cc=", "CC", "cc"}, {"-cxx=", "CXX", "c++"}, {"-fc=", "FC", "gfortran"}}};

Words find_compiler(const Choice& choice) {
  const launch::Environment environment(environ);
  for (const std::string_view maker : {"WEFT", "MPICH", "OMPI"}) {
    Words words = words_of(environment.get(fmt::format("{}_{}", maker, choice.suffix)).value_or(""));
    if (!words.empty()) return words;
  }
  return words_of(choice.fallback);
}

bool stops_before_linking(const Words& arguments) {
  constexpr std::array<std::string_view, 6> stoppers{"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"};
  return std::ranges::find_first_of(arguments, stoppers) != arguments.end();
}

/// With a library to link, `mpicc -v` would try to make a program of it.
bool names_a_file(const Words& arguments) {
  return std::ranges::any_of(arguments,
                             [](const std::string& word) { return word == "-" || !word.starts_with('-'); });
}

/// For a shell. An option stays outside the quotes, which is the form that CMake's FindMPI reads.
std::string quote(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("+,-./:=@_").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  const std::size_t option = word.starts_with("-I") || word.starts_with("-L") ? 2 : 0;
  std::string text = word.substr(0, option) + '"';
  for (const char letter : word.substr(option)) {
    if (std::string_view("\"$\\`").find(letter) != std::string_view::npos) text += '\\';
    text += letter;
  }
  return text + '"';
}

int show(Words words) {
  std::ranges::transform(words, words.begin(), quote);
  fmt::print("{}\n", fmt::join(words, " "));
  return 0;
}

/// The pieces of a compiler's command line.
struct Recipe {
  Language language;
  Words compiler;
  std::string headers;
  std::string libraries;
  Words arguments;

  [[nodiscard]] Words compile_flags() const {
    // With mpif.h, one routine takes buffers of different types, which gfortran otherwise calls an error.
    const bool is_gfortran = std::ranges::any_of(compiler, [](std::string_view word) {
      return word.substr(word.rfind('/') + 1).find("gfortran") != std::string_view::npos;
    });
    return Words{"-I" + headers} + (is_gfortran ? Words{"-fallow-argument-mismatch"} : Words());
  }
  [[nodiscard]] Words library_names() const {
    return language == Language::fortran ? Words{"weft_fortran", "mpi_abi"} : Words{"mpi_abi"};
  }
  /// The new tag is RUNPATH, which leaves LD_LIBRARY_PATH the last word.
  [[nodiscard]] Words link_flags() const {
    const bool splittable = libraries.find_first_of(", ") != std::string::npos;
    const Words run_path =
        splittable ? Words{"-Xlinker", "-rpath", "-Xlinker", libraries} : Words{"-Wl,-rpath," + libraries};
    Words flags = Words{"-L" + libraries} + run_path + Words{"-Wl,--enable-new-dtags"};
    for (const std::string& name : library_names()) flags.push_back("-l" + name);
    return flags;
  }
  [[nodiscard]] Words command(bool links) const {
    return compiler + compile_flags() + arguments + (links ? link_flags() : Words());
  }
};

struct Question {
  std::string_view names;
  std::string_view help;
  int (*answer)(const Recipe&);
};

int show_help(const Recipe& recipe);

/// What build systems ask of MPICH's wrappers and of Open MPI's.
constexpr std::array questions{
    Question{"-show -showme", "Show the command that would run",
             [](const Recipe& r) { return show(r.command(!stops_before_linking(r.arguments))); }},
    Question{"-compile-info -compile_info", "The same, without the link flags",
             [](const Recipe& r) { return show(r.command(false)); }},
    Question{"-link-info -link_info", "The same, with the link flags",
             [](const Recipe& r) { return show(r.command(true)); }},
    Question{"-showme:compile -show-compile-info", "Show the flags for compiling",
             [](const Recipe& r) { return show(r.compile_flags()); }},
    Question{"-showme:link -show-link-info", "Show the flags for linking",
             [](const Recipe& r) { return show(r.link_flags()); }},
    Question{"-showme:command", "Show the compiler", [](const Recipe& r) { return show(r.compiler); }},
    Question{"-showme:incdirs", "Show the folder of the headers",
             [](const Recipe& r) { return show({r.headers}); }},
    Question{"-showme:libdirs", "Show the folder of the libraries",
             [](const Recipe& r) { return show({r.libraries}); }},
    Question{"-showme:libs", "Show the libraries' names",
             [](const Recipe& r) { return show(r.library_names()); }},
    Question{"-showme:version", "Show the version", [](const Recipe&) { return show_version(); }},
    Question{"-showme:help", "Show this help", show_help},
};

int show_help(const Recipe& /*recipe*/) {
  fmt::print(
      "Usage: mpicc [OPTIONS] [THE COMPILER'S ARGUMENTS]\n\n"
      "Compiles and links an MPI program, for the standard ABI.\n"
      "mpicxx and mpic++ do so for C++, and mpifort, mpif90 and mpif77 for Fortran.\n\n");
  for (const Choice& choice : compiler_choices) {
    fmt::print("{}", help_line(std::string(choice.option) + "COMMAND", "",
                               fmt::format("The compiler, in place of WEFT_{} or {}", choice.suffix,
                                           choice.fallback)));
  }
  for (const Question& question : questions) fmt::print("{}", help_line(question.names, "", question.help));
  return 0;
}

/// It may come with one dash or two.
const Question* find_question(std::string_view word) {
  if (word.starts_with("--")) word.remove_prefix(1);
  const auto* found = std::ranges::find_if(questions, [&](const Question& question) {
    return std::ranges::count(split(question.names, ' '), word) != 0;
  });
  return found == questions.end() ? nullptr : found;
}

Error unknown_question(std::string_view word) {
  std::vector<std::string_view> names;
  names.reserve(questions.size());
  for (const Question& question : questions) names.push_back(split(question.names, ' ').front());
  return {Errc::invalid, fmt::format("{} is not one of: {}", word, fmt::join(names, ", "))};
}

}  // namespace

int compile(Language language, Arguments arguments) {
  const auto settings = read_settings(environ);
  if (!settings) return report(settings.error());
  for (const std::string& warning : settings->warnings) Log{settings->log}.warning(warning);

  const std::string prefix = install_prefix();
  const Choice& choice = compiler_choices[static_cast<std::size_t>(language)];
  Recipe recipe{language, find_compiler(choice), prefix + "/include", prefix + "/lib"};
  const std::string_view chooser = choice.option;
  const Question* question = nullptr;
  for (const std::string_view word : arguments) {
    if (const Question* asked = find_question(word)) {
      question = asked;
    } else if (word.starts_with("-showme") || word.starts_with("--showme")) {
      return report(unknown_question(word));
    } else if (word.starts_with(chooser)) {
      recipe.compiler = words_of(word.substr(chooser.size()));
    } else {
      recipe.arguments.emplace_back(word);
    }
  }
  if (recipe.compiler.empty()) return report({Errc::invalid, fmt::format("{} names no compiler", chooser)});
  if (question != nullptr) return question->answer(recipe);

  const Words command =
      recipe.command(names_a_file(recipe.arguments) && !stops_before_linking(recipe.arguments));
  const std::string failure =
      fmt::format("cannot run the compiler '{}' (WEFT_{} chooses another)", command.front(), choice.suffix);
  ::execvp(command.front().c_str(), pointers_to(command).data());
  return report(fail_errno(failure).value());
}

}  // namespace weft::cli
