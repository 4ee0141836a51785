"""The table, as text, Markdown or JSON."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict

from .results import Cell, Comparison, Results
from .rows import Row
from .sweep import Point, format_size

Table = list[list[str]]

LEGEND = (
    "Microseconds per operation, unless a row's name gives a unit. The lead is the best peer's time over\n"
    "Weft's. A row has the rounds in one state of the cores, and `otherwise` is the lowest lead in any\n"
    "other. `~` before the state means that the best peer had no round in it, so all its rounds count."
)
RATIO_LEGEND = "A ratio is Weft's, in the state that its two rows have most in common, which may be another."
SWEEP_LEGEND = (
    "A sweep's grid has leads. `<` marks a point more than 10% behind, `~` one where Weft and the\n"
    "best peer had no state of the cores in common, and `!` one that Weft failed."
)


def format_time(time: float) -> str:
    """Three significant digits, or the whole number."""
    decimals = sum(time < limit for limit in (99.95, 9.995, 0.9995, 0.09995))
    return f"{time:,.{decimals}f}"


def _entry(cell: Cell, time: float | None) -> str:
    if time is None:
        return cell.problems[-1].value if cell.problems else "-"
    return format_time(time) + ("!" if cell.problems else "")


def _verdict(usual: Comparison) -> list[str]:
    best, lead, target = usual.best_peer(), usual.lead(), usual.row.target or 1
    leads = (
        "-" if each is None else f"{each:.2f}x" for each in (lead, usual.results.lowest_other_lead(usual.row))
    )
    standing = "" if lead is None else "met" if lead >= target else "behind" if lead < 1 else "ahead"
    cores = ("~" if usual.state and best and not usual.is_like_for_like() else "") + str(usual.state or "-")
    return [best[1] if best else "-", cores, *leads, f"{target:.3g}x", standing]


def _races(results: Results, rows: Sequence[Row], heading: str = "row") -> Table:
    names = (library.name for library in results.libraries)
    table = [[heading, *names, "best peer", "cores", "lead", "otherwise", "target", ""]]
    for row in rows:
        usual = results.comparison(row)
        entries = (_entry(results.cell(row, library), usual.time(library)) for library in results.libraries)
        table.append([row.name, *entries, *_verdict(usual)])
    return table


def _standing(results: Results, row: Row) -> list[str]:
    ours = results.ours()
    if not (row.bound and ours):
        return [""] * 4
    growth, (most, against) = results.growth(row, ours), (row.bound.most, row.bound.against)
    verdict = "" if growth is None else "met" if growth <= most else "over"
    if against is None:
        return ["", "", f"{most:,g}", verdict]
    return [against, "-" if growth is None else f"{growth:.2f}x", f"{most:g}x", verdict]


def _figures(results: Results, rows: Sequence[Row]) -> Table:
    """Rows that are no race."""
    bounds = ["against", "ratio", "at most", ""] if any(row.bound for row in rows) else []
    table = [["row", *(library.name for library in results.libraries), *bounds]]
    for row in rows:
        usual = results.comparison(row)
        entries = (_entry(results.cell(row, library), usual.time(library)) for library in results.libraries)
        table.append([row.name, *entries, *(_standing(results, row) if bounds else [])])
    return table


def _is_behind(usual: Comparison) -> bool:
    lead = usual.lead()
    return lead is not None and lead < (usual.row.target or 0)


def _square(usual: Comparison) -> str:
    """With no peer there is no lead, and Weft's own time stands instead."""
    ours, lead = usual.results.ours(), usual.lead()
    if ours is None:
        return "- "
    if usual.results.cell(usual.row, ours).problems:
        return "! "
    if not any(library.is_peer for library in usual.results.libraries):
        return _entry(usual.results.cell(usual.row, ours), usual.time(ours)) + "us"
    if lead is None:
        return "- "
    return ("" if usual.is_like_for_like() else "~") + f"{lead:.2f}" + ("<" if _is_behind(usual) else " ")


def _grid(results: Results, points: Sequence[Point]) -> Table:
    squares = {(point.kind, point.size): _square(results.comparison(point)) for point in points}
    kinds, sizes = dict.fromkeys(kind for kind, _ in squares), sorted({size for _, size in squares})
    return [
        [points[0].group.name, *(f"{format_size(size)} " for size in sizes)],
        *([kind, *(squares.get((kind, size), "") for size in sizes)] for kind in kinds),
    ]


def _tables(results: Results) -> list[Table]:
    points = [row for row in results.rows if isinstance(row, Point)]
    others = [row for row in results.rows if not isinstance(row, Point)]
    groups = dict.fromkeys(point.group for point in points)
    tables = [
        _races(results, [row for row in others if row.target]),
        _figures(results, [row for row in others if not row.target]),
        *(_grid(results, [point for point in points if point.group == group]) for group in groups),
        _races(results, [each for each in points if _is_behind(results.comparison(each))], "over 10% behind"),
    ]
    return [table for table in tables if len(table) > 1]


def _legend(tables: Sequence[Results]) -> list[str]:
    rows = [row for results in tables for row in results.rows]
    return [
        LEGEND,
        *([SWEEP_LEGEND] if any(isinstance(row, Point) for row in rows) else []),
        *([RATIO_LEGEND] if any(row.bound for row in rows) else []),
    ]


def _notes(results: Results) -> list[str]:
    notes = [*(f"{name}: {version}" for name, version in results.versions.items()), *results.notes]
    for (row, library), cell in results.cells.items():
        if cell.is_broken:
            problems = ", ".join(problem.value for problem in cell.problems)
            notes.append(f"! {row} on {library}: {problems}" + (f" ({cell.detail})" if cell.detail else ""))
    return notes


def _aligned(table: Table) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]).rstrip() for name, *rest in table]


def _ruled(table: Table) -> list[str]:
    head, *body = table
    table = [head, ["---"] + ["--:"] * (len(head) - 1), *([f"`{name}`", *rest] for name, *rest in body)]
    return [f"| {' | '.join(line)} |" for line in table]


def as_text(*tables: Results) -> str:
    lines = (line for results in tables for table in _tables(results) for line in (*_aligned(table), ""))
    notes = dict.fromkeys(note for results in tables for note in _notes(results))
    return "\n".join([*lines, *_legend(tables), *notes])


def as_markdown(*tables: Results) -> str:
    lines = (line for results in tables for table in _tables(results) for line in (*_ruled(table), ""))
    notes = dict.fromkeys(f"- {note}" for results in tables for note in _notes(results))
    return "\n".join([*lines, *_legend(tables), "", *notes])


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
            "bound": row.bound and asdict(row.bound),
            "growth": {each.name: results.growth(row, each) for each in results.libraries if row.bound},
        }

    rows = {row.name: describe_row(results, row) for results in tables for row in results.rows}
    versions = {name: version for results in tables for name, version in results.versions.items()}
    notes = [note for results in tables for note in results.notes]
    return json.dumps({"versions": versions, "notes": notes, "rows": rows}, indent=2)


FORMATS: dict[str, Callable[..., str]] = {"text": as_text, "markdown": as_markdown, "json": as_json}
