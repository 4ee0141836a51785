"""The table, as text, Markdown or JSON."""

import json
from collections.abc import Callable

from .results import Cell, Results
from .rows import Row

LEGEND = "Microseconds per operation. The lead is the best peer's time over Weft's."


def format_time(time: float) -> str:
    """Three significant digits, or the whole number."""
    decimals = sum(time < limit for limit in (99.95, 9.995, 0.9995, 0.09995))
    return f"{time:,.{decimals}f}"


def _entry(cell: Cell) -> str:
    if cell.time is None:
        return cell.problems[-1].value
    return format_time(cell.time) + ("!" if cell.problems else "")


def _verdict(results: Results, row: Row) -> list[str]:
    best, lead = results.best_peer(row), results.lead(row)
    standing = "" if lead is None else "behind" if lead < 1 else "ahead" if lead < row.target else "met"
    return [best[1] if best else "-", "-" if lead is None else f"{lead:.2f}x", f"{row.target:g}x", standing]


def _table(results: Results) -> list[list[str]]:
    table = [["row", *(library.name for library in results.libraries), "best peer", "lead", "target", ""]]
    for row in results.rows:
        entries = (_entry(results.cell(row, library)) for library in results.libraries)
        table.append([row.name, *entries, *_verdict(results, row)])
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
    def describe_cell(cell: Cell) -> dict[str, object]:
        problems = [problem.value for problem in cell.problems]
        return {"microseconds": cell.time, "rounds": cell.times, "problems": problems}

    def describe_row(row: Row) -> dict[str, object]:
        best = results.best_peer(row)
        return {
            "libraries": {each.name: describe_cell(results.cell(row, each)) for each in results.libraries},
            "best_peer": best[1] if best else None,
            "lead": results.lead(row),
            "target": row.target,
        }

    rows = {row.name: describe_row(row) for row in results.rows}
    return json.dumps({"versions": results.versions, "rows": rows}, indent=2)


FORMATS: dict[str, Callable[[Results], str]] = {"text": as_text, "markdown": as_markdown, "json": as_json}
