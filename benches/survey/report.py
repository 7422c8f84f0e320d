"""The survey's table, worst first."""

from pathlib import Path

from bench import Row, arithmetic_limit
from machine import describe

SECTIONS = {
    "training": "Summary-only runs of about half a second, against the faster of Numba and NumPy. "
    "`choice` is the automatic kernel's time over the best forced one's.",
    "instruction set": "The same, with ours held to a lower instruction set. The peers still use the best.",
    "feature": "Other features, against what would otherwise be used.",
    "cost": "Settings and sweeps, as a share of the speed of the plain run that each resembles.",
    "limit": "Features with no peer, as a share of a limit: NumPy's f32 matrix product, or a synced write.",
}


def duration(seconds: float) -> str:
    scale, unit = next(pair for pair in [(1, "s"), (1e-3, "ms"), (0, "µs")] if seconds >= pair[0])
    return f"{seconds / (scale or 1e-6):.3g} {unit}"


def line(row: Row) -> str:
    cells = [f"{row.ratio:.2f}", row.case, duration(row.seconds), row.yardstick]
    if row.kernel:
        cells += [row.kernel, "" if row.choice is None else f"{row.choice:.2f}"]
    return f"| {' | '.join(cells)} |"


def markdown(rows: list[Row], binary: Path) -> str:
    text = f"# Survey\n\nMade by `scripts/survey`: {describe(binary)}\n"
    text += "\nA ratio above 1 means that associator is faster. "
    text += f"The matrix product ran at {arithmetic_limit() / 1e9:.0f} GFLOP/s.\n"
    for kind, about in SECTIONS.items():
        if chosen := sorted((row for row in rows if row.kind == kind), key=lambda row: row.ratio):
            titles = [
                "ratio",
                "case",
                "our time",
                "against",
                *(["kernel", "choice"] if chosen[0].kernel else []),
            ]
            text += (
                f"\n## {kind.capitalize()}\n\n{about}\n\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|\n"
            )
            text += "".join(f"{line(row)}\n" for row in chosen)
    return text
