"""Asks a built Weft for its commands, options and settings."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Option:
    """Or an argument, whose one name has no dash."""

    names: list[str]
    values: str
    help: str


@dataclass
class Command:
    words: list[str]
    summary: str
    usage: str = ""
    description: list[str] = field(default_factory=list)
    options: list[Option] = field(default_factory=list)
    commands: list["Command"] = field(default_factory=list)

    def family(self) -> Iterator["Command"]:
        yield self
        for command in self.commands:
            yield from command.family()


@dataclass
class Setting:
    name: str
    values: str
    default: str
    help: str


def output_of(tree: Path, *words: str) -> str:
    # The builder's settings must not show, and no link but shared memory need be opened.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("WEFT_")}
    environment["WEFT_LINKS"] = "shm"
    command = [str(tree / "bin" / words[0]), *words[1:]]
    return subprocess.check_output(command, env=environment, text=True, timeout=60)


def _option(spelling: str, meaning: str) -> Option:
    """From a spelling such as "-n, -np RANKS", or CLI11's "-h,--help" and "--id ID REQUIRED"."""
    spelling, _, rivals = spelling.partition(" Excludes: ")
    names, _, values = spelling.replace(", ", ",").removesuffix(" REQUIRED").partition(" ")
    remarks = [f"Not with {rivals}"] * bool(rivals) + ["Required"] * spelling.endswith(" REQUIRED")
    return Option(names.split(","), values.replace("... ...", "..."), ". ".join([meaning, *remarks]))


def _read(tree: Path, words: list[str], summary: str, help_option: str = "--help") -> Command:
    command = Command(words, summary)
    # CLI11 gives the help of a long spelling a line of its own.
    text = re.sub(r"\n {10,}", "  ", output_of(tree, *words, help_option))
    heading = ""
    for line in text.splitlines():
        if line.startswith("Usage: "):
            command.usage = line.removeprefix("Usage: ")
        elif line in ("Options:", "Positionals:", "Subcommands:"):
            heading = line
        elif row := re.fullmatch(r"  (\S.*?)  +(\S.*)", line):
            if heading == "Subcommands:":
                command.commands.append(_read(tree, [*words, row[1]], row[2]))
            else:
                command.options.append(_option(row[1], row[2]))
        elif (heading and line) or line.startswith("  -"):
            raise ValueError(f"the help of {' '.join(words)} has an option with no meaning: {line.strip()}")
        elif line:
            command.description.append(line)
    return command


def weft(tree: Path) -> Command:
    return _read(tree, ["weft"], "MPI and messaging for HPC and storage clusters")


def wrapper(tree: Path) -> Command:
    return _read(tree, ["mpicc"], "Compile and link MPI programs with Weft", "-showme:help")


def settings(tree: Path) -> list[Setting]:
    declared = json.loads(output_of(tree, "weft", "info", "--json"))["settings"]
    return [Setting(row["name"], row["type"], row["default"], row["help"]) for row in declared]
