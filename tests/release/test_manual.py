"""The man pages, the completion and docs/settings.md say what the commands declare."""

import json
import re
import sys
import unittest

from release import SOURCE, STAGE, attempt, run, scratch

WEFT = STAGE / "bin/weft"
PATH = f"{STAGE}/bin:/usr/bin:/bin"

COMPLETE = r"""
source "$0/share/bash-completion/completions/weft"
COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2))
$(complete -p "$2" | sed 's/.*-F \([^ ]*\).*/\1/')
echo "${COMPREPLY[@]}"
"""


def options_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w:-]*", text))


def commands_in(text):
    return re.findall(r"^  (\S+)", text.partition("Subcommands:")[2], re.M)


def offers(line):
    """As bash splits a line for completion."""
    words = re.findall(r"[=:]|[^ =:]+", line) + [""] * line.endswith(" ")
    return set(run("bash", "-c", COMPLETE, STAGE, line, *words, PATH=PATH).split())


class ManPages(unittest.TestCase):
    def page(self, name):
        shown = attempt("man", "--warnings", "-M", STAGE / "share/man", name, MANWIDTH=200)
        self.assertEqual((shown.returncode, shown.stderr), (0, ""), name)
        return shown.stdout

    def test_each_command_has_one_with_all_its_options(self):
        commands = commands_in(run(WEFT, "--help"))
        self.assertGreater(len(commands), 8)
        for command in commands:
            page, text = self.page(f"weft-{command}"), run(WEFT, command, "--help")
            for inner in commands_in(text):
                self.assertIn(f"weft {command} {inner}", page)
                text += run(WEFT, command, inner, "--help")
            self.assertEqual(options_in(text) - options_in(page), set(), command)

    def test_each_of_the_usual_names_has_one(self):
        for program in (STAGE / "bin").glob("mpi*"):
            is_launcher = program.name in ("mpiexec", "mpirun")
            self.assertIn("--hostfile" if is_launcher else "-showme:link", self.page(program.name))

    def test_wefts_own_has_every_setting(self):
        names = {setting["name"] for setting in json.loads(run(WEFT, "info", "--json"))["settings"]}
        self.assertEqual(set(re.findall(r"^ {7}(WEFT_\w+)", self.page("weft"), re.M)), names)


class Completion(unittest.TestCase):
    def test_offers_commands(self):
        self.assertEqual(offers("weft "), set(commands_in(run(WEFT, "--help"))))
        self.assertEqual(offers("weft in"), {"info", "inspect"})
        self.assertEqual(offers("weft admin --server tcp://head:7000 set-"), {"set-tags", "set-config"})

    def test_offers_the_options_of_the_innermost_command(self):
        self.assertEqual(offers("weft proxy --"), {"--help", "--socket", "--group"})
        self.assertEqual(offers("weft proxy status --"), {"--help", "--socket", "--json"})
        self.assertEqual(offers("weft doctor --hostf"), {"--hostfile"})
        self.assertEqual(offers("mpirun -np 2 --surv"), {"--survive"})

    def test_offers_an_options_values(self):
        self.assertEqual(offers("weft run --on-deadlock "), {"report", "abort"})
        self.assertEqual(offers("weft run -on-deadlock=a"), {"abort"})
        self.assertEqual(offers("weft run --on-deadlock="), {"report", "abort"})
        self.assertEqual(offers("weft run -n "), set())

    def test_knows_where_a_program_starts_and_ends(self):
        for options in ("", "-n 2", "--hosts a:2,b:2", "-env A 1", "-env A=1", "--timeout=5", "./first :"):
            self.assertIn("mpifort", offers(f"mpiexec {options} mpifo"), options)
        self.assertEqual(offers("weft run -n 2 ./solver --surv"), set())


class SettingsPage(unittest.TestCase):
    def test_is_current(self):
        page = scratch() / "settings.md"
        run(sys.executable, "-B", SOURCE / "packaging/manual.py", "settings", STAGE, page)
        self.assertIn("| `WEFT_LINKS` |", page.read_text())
        self.assertEqual((SOURCE / "docs/settings.md").read_text(), page.read_text(), "run make settings-doc")
