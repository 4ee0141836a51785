"""The table, as text, Markdown or JSON."""

import json
from collections.abc import Callable

from .results import Cell, Comparison, Results
from .rows import Row

LEGEND = (
    "Microseconds per operation. The lead is the best peer's time over Weft's. A row has\n"
    "the rounds in one state of the cores, and `otherwise` is the lowest lead in any other."
)


def format_time(time: float) -> str:
    """Three significant digits, or the whole number."""
    decimals = sum(time < limit for limit in (99.95, 9.995, 0.9995, 0.09995))
    return f"{time:,.{decimals}f}"


def _entry(cell: Cell, time: float | None) -> str:
    if time is None:
        return cell.problems[-1].value
    return format_time(time) + ("!" if cell.problems else "")


def _verdict(usual: Comparison) -> list[str]:
    best, lead, target = usual.best_peer(), usual.lead(), usual.row.target
    leads = (
        "-" if each is None else f"{each:.2f}x" for each in (lead, usual.results.lowest_other_lead(usual.row))
    )
    standing = "" if lead is None else "met" if lead >= target else "behind" if lead < 1 else "ahead"
    cores = str(usual.state or "-")
    return [best[1] if best else "-", cores, *leads, f"{target:g}x", standing]


def _table(results: Results) -> list[list[str]]:
    names = (library.name for library in results.libraries)
    table = [["row", *names, "best peer", "cores", "lead", "otherwise", "target", ""]]
    for row in results.rows:
        usual = results.comparison(row)
        entries = (_entry(results.cell(row, library), usual.time(library)) for library in results.libraries)
        table.append([row.name, *entries, *_verdict(usual)])
    return table


def _notes(results: Results) -> list[str]:
    notes = [f"{name}: {version}" for name, version in results.versions.items()]
    for (row, library), cell in results.cells.items():
        if cell.is_broken:
            problems = ", ".join(problem.value for problem in cell.problems)
            notes.append(f"! {row} on {library}: {problems}" + (f" ({cell.detail})" if cell.detail else ""))
    return notes


def _aligned(table: list[list[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]).rstrip() for name, *rest in table]


def _ruled(table: list[list[str]]) -> list[str]:
    head, *body = table
    table = [head, ["---"] + ["--:"] * (len(head) - 1), *([f"`{name}`", *rest] for name, *rest in body)]
    return [f"| {' | '.join(line)} |" for line in table]


def as_text(*tables: Results) -> str:
    lines = (line for results in tables for line in (*_aligned(_table(results)), ""))
    return "\n".join([*lines, LEGEND, *(note for results in tables for note in _notes(results))])


def as_markdown(*tables: Results) -> str:
    lines = (line for results in tables for line in (*_ruled(_table(results)), ""))
    return "\n".join([*lines, LEGEND, "", *(f"- {note}" for results in tables for note in _notes(results))])


def as_json(*tables: Results) -> str:
    def describe_cell(cell: Cell, time: float | None) -> dict[str, object]:
        return {
            "microseconds": time,
            "rounds": cell.times,
            "core_distances": [each.distances for each in cell.rounds],
            "core_paces": [each.paces for each in cell.rounds],
            "problems": [problem.value for problem in cell.problems],
        }

    def describe_row(results: Results, row: Row) -> dict[str, object]:
        usual = results.comparison(row)
        best = usual.best_peer()
        cells = {
            each.name: describe_cell(results.cell(row, each), usual.time(each)) for each in results.libraries
        }
        return {
            "libraries": cells,
            "best_peer": best[1] if best else None,
            "cores": usual.state and str(usual.state),
            "lead": usual.lead(),
            "lead_otherwise": results.lowest_other_lead(row),
            "target": row.target,
        }

    rows = {row.name: describe_row(results, row) for results in tables for row in results.rows}
    versions = {name: version for results in tables for name, version in results.versions.items()}
    return json.dumps({"versions": versions, "rows": rows}, indent=2)


FORMATS: dict[str, Callable[..., str]] = {"text": as_text, "markdown": as_markdown, "json": as_json}
