#!/usr/bin/env python3
"""Writes the man pages, the bash completion or docs/settings.md, from what a built Weft declares."""

import argparse
import gzip
import re
from collections.abc import Iterator
from pathlib import Path

import command_line
from command_line import Command, Setting

OTHER_NAMES = {
    "weft-run": ["mpiexec", "mpirun"],
    "mpicc": ["mpicxx", "mpic++", "mpifort", "mpif90", "mpif77"],
}

SETTINGS_PAGE = """\
# Settings

Weft needs none of these. They are environment variables, and `weft run` passes them on to every rank.
`weft info` shows their values. An empty value means the default. A bad one stops the job before it starts,
and an unknown `WEFT_*` name gets one warning a job. Both messages list the valid choices. The management
daemon has [a file of its own](management.md#running-the-daemon).

`make settings-doc` writes this page from the declarations in `src/base/settings.cpp`.

| Setting | Values | Default | Meaning |
|---|---|---|---|
{chosen}

## Set by Weft

| Variable | Value | Meaning |
|---|---|---|
{given}
"""


def _roff(text: str) -> str:
    for plain, escaped in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("~", r"\(ti")):
        text = text.replace(plain, escaped)
    return r"\&" + re.sub(r"`([^`]*)`", r"\\fB\1\\fR", text)


def _item(names: list[str], values: str, meaning: str) -> Iterator[str]:
    yield ".TP"
    yield ", ".join(rf"\fB{_roff(name)}\fR" for name in names) + rf" \fI{_roff(values)}\fR" * bool(values)
    yield _roff(meaning.removesuffix(".") + ".")


def _options(command: Command) -> Iterator[str]:
    for option in command.options:
        yield from _item(option.names, option.values, option.help)


def _page_name(command: Command) -> str:
    return "-".join(command.words)


def _page(command: Command, version: str, settings: list[Setting]) -> Iterator[str]:
    name = _page_name(command)
    yield f'.TH {name.upper()} 1 "" "{version}" "Weft Manual"'
    yield from (".nh", ".ad l", ".SH NAME")
    yield ", ".join([name, *OTHER_NAMES.get(name, [])]) + r" \- " + _roff(command.summary)
    yield from (".SH SYNOPSIS", _roff(command.usage), ".SH DESCRIPTION")
    for line in command.description:
        # An indented line is an example.
        yield _roff(line if line.startswith(" ") or line.endswith((".", ":")) else line + ".")
    if command.options:
        yield ".SH OPTIONS"
        yield from _options(command)
    if command.commands:
        yield ".SH COMMANDS"
    for inner in command.commands:
        if name == "weft":
            yield from _item([f"{_page_name(inner)}(1)"], "", inner.summary)
        else:
            yield from (f".SS {_roff(inner.usage)}", _roff(inner.summary + "."), *_options(inner))
    if name == "weft":
        yield ".SH ENVIRONMENT"
        for setting in settings:
            default = f" The default is {setting.default}." * bool(setting.default)
            yield from _item([setting.name], setting.values, setting.help + default)
    yield from (".SH SEE ALSO", _roff("`mpicc`(1)." if name == "weft" else "`weft`(1)."))
    yield _roff("The whole manual is in share/doc/weft, in the folder that `weft info` names.")


def write_man_pages(tree: Path, folder: Path) -> None:
    weft = command_line.weft(tree)
    version = command_line.output_of(tree, "weft", "--version").strip()
    settings = command_line.settings(tree)
    folder.mkdir(parents=True, exist_ok=True)
    for outdated in folder.glob("*.1.gz"):
        outdated.unlink()
    for command in (weft, *weft.commands, command_line.wrapper(tree)):
        name = _page_name(command)
        text = "\n".join(_page(command, version, settings)) + "\n"
        (folder / f"{name}.1.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
        for other in OTHER_NAMES.get(name, []):
            (folder / f"{other}.1.gz").symlink_to(f"{name}.1.gz")


def _completion_tables(weft: Command) -> Iterator[str]:
    yield "declare -gA _weft_commands=() _weft_options=() _weft_values=()"
    for command in weft.family():
        path = " ".join(command.words)
        options = [(name, option.values) for option in command.options for name in option.names]
        options = [(name, values) for name, values in options if name.startswith("-")]
        yield f"_weft_commands['{path}']='{' '.join(inner.words[-1] for inner in command.commands)}'"
        yield f"_weft_options['{path}']='{' '.join(name for name, _ in options)}'"
        for name, values in options:
            if values:
                yield f"_weft_values['{path} {name.lstrip('-')}']='{values}'"


def write_completion(tree: Path, file: Path) -> None:
    script = (Path(__file__).parent / "completion.sh").read_text()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n".join([script, *_completion_tables(command_line.weft(tree)), ""]))


def write_settings(tree: Path, file: Path) -> None:
    chosen, given = [], []
    for setting in command_line.settings(tree):
        if setting.help.startswith("Set by"):
            given.append(f"| `{setting.name}` | {setting.values} | {setting.help} |")
        else:
            default = f"`{setting.default}`" * bool(setting.default)
            chosen.append(f"| `{setting.name}` | {setting.values} | {default} | {setting.help} |")
    file.write_text(SETTINGS_PAGE.format(chosen="\n".join(chosen), given="\n".join(given)))


def main() -> None:
    writers = {"man": write_man_pages, "completion": write_completion, "settings": write_settings}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=writers)
    parser.add_argument("tree", type=Path, help="the build's stage, or an installed Weft")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    writers[arguments.what](arguments.tree, arguments.output)


if __name__ == "__main__":
    main()
