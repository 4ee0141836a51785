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
    standing = "" if lead is None else "behind" if lead < 1 else "ahead" if lead < target else "met"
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


def as_text(results: Results) -> str:
    table = _table(results)
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    lines = ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]).rstrip() for name, *rest in table]
    return "\n".join([*lines, "", LEGEND, *_notes(results)])


def as_markdown(results: Results) -> str:
    head, *body = _table(results)
    table = [head, ["---"] + ["--:"] * (len(head) - 1), *([f"`{name}`", *rest] for name, *rest in body)]
    lines = [f"| {' | '.join(line)} |" for line in table]
    return "\n".join([*lines, "", LEGEND, "", *(f"- {note}" for note in _notes(results))])


def as_json(results: Results) -> str:
    def describe_cell(cell: Cell, time: float | None) -> dict[str, object]:
        return {
            "microseconds": time,
            "rounds": cell.times,
            "core_distances": [each.distances for each in cell.rounds],
            "core_paces": [each.paces for each in cell.rounds],
            "problems": [problem.value for problem in cell.problems],
        }

    def describe_row(row: Row) -> dict[str, object]:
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

    rows = {row.name: describe_row(row) for row in results.rows}
    return json.dumps({"versions": results.versions, "rows": rows}, indent=2)


FORMATS: dict[str, Callable[[Results], str]] = {"text": as_text, "markdown": as_markdown, "json": as_json}
