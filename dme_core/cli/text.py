"""A command's record, laid out for a terminal."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any

Record = dict[str, Any]
_WIDTH = 100


def diagnosis_text(record: Record) -> str:
    unit = " in probability" if record["event"] else ""
    sections = [_fit_lines(record), _projection_lines("Anchor", record["anchor"], unit)]
    if record["summary"]:
        sections.append(_projection_lines("Summary", record["summary"], unit))
    return "\n\n".join("\n".join(map(_printable, section)) for section in sections)


def _fit_lines(record: Record) -> Iterator[str]:
    rows, settings, chains = record["rows"], record["settings"], record["convergence"]
    yield f"File: {record['file']}"
    yield from (f"  {decision}" for decision in record["reading"])
    missing = ", ".join(f"{name} in {count:,}" for name, count in rows["missing"].items())
    cause = f" (missing: {missing})" if missing else ""
    yield f"Rows: {rows['used']:,} used, {rows['dropped']:,} dropped{cause}."
    yield (
        f"Fit: family {settings['family']}, expansion {settings['expansion']}, seed "
        f"{settings['seed']}; chains: {chains['chains']}, of {chains['draws']:,} draws each."
    )
    for note in (chains["note"], *record["notes"]):
        yield from textwrap.wrap(note, _WIDTH)
    if record["event"]:
        scale = "log odds" if settings["family"] == "logistic" else "probits"
        method = "Kullback-Leibler" if record["method"] == "kl" else "information-weighted"
        yield f"Coefficients are in {scale}, by {method} projection."
    if (probability := record["expansion_probability"]) is not None:
        yield f"P(r ≠ 0 | data), the probability that the anchor is not exact: {probability:.3f}."
    if gap := record["density_gap"]:
        yield (
            f"Density gap: {gap['estimate']:.1%} ({gap['lower']:.1%} to {gap['upper']:.1%}) of the "
            "normal curve's probability is misplaced."
        )
    if settings["expansion"] == "none":
        yield "With no expansion, the anchor's summary R² is 1 by construction: nothing is checked."


def _projection_lines(title: str, record: Record, unit: str) -> Iterator[str]:
    yield f"{title}: {record['formula']}"
    if record["collinear"]:
        yield f"Dropped as constant or collinear: {', '.join(record['collinear'])}."
    yield (
        f"Summary R²: {record['r2']:.3f} overall; {record['r2_lower']:.3f} to "
        f"{record['r2_upper']:.3f} in 95% of draws. Typical misfit{unit}: {record['misfit']:.3g}."
    )
    if record["coefficients"]:
        yield ""
        yield from _table(
            ["Term", "Projected", "SD", "95% interval", "Classical anchor", "SE", "95% interval"],
            [
                [
                    row["term"],
                    *_estimate(row, "", "mean", "sd"),
                    *_estimate(row, "classical_", "estimate", "se"),
                ]
                for row in record["coefficients"]
            ],
        )
    if record["odds_ratios"]:
        yield ""
        yield from _table(
            ["Odds ratio", "Projected", "95% interval", "Classical anchor", "95% interval"],
            [
                [
                    row["term"],
                    *_ratio(row, "", "odds_ratio"),
                    *_ratio(row, "classical_", "estimate"),
                ]
                for row in record["odds_ratios"]
            ],
        )
    yield ""
    tree = record["residual_tree"]
    if len(tree["leaves"]) == 1:
        yield "Residual tree: no subgroup stands out."
        return
    share = tree["explained"]
    yield f"Residual tree: full fit minus this model{unit}, {share:.0%} of it explained."
    decimals = _decimals(tree["leaves"][0]["mean"], 3)
    yield from _table(
        ["Subgroup", "Rows", "Misfit", "95% interval"],
        [
            [
                leaf["rule"],
                f"{leaf['rows']:,}",
                _number(leaf["mean"], decimals),
                _interval(leaf["lower"], leaf["upper"], decimals),
            ]
            for leaf in tree["leaves"]
        ],
    )


def _estimate(row: Record, prefix: str, centre: str, spread: str) -> list[str]:
    """To the second significant digit of its uncertainty."""
    value, error, lower, upper = (row[prefix + key] for key in (centre, spread, "lower", "upper"))
    if math.isnan(value):
        return [_absent(row), "", ""]
    decimals = _decimals(error, 2)
    return [_number(value, decimals), _number(error, decimals), _interval(lower, upper, decimals)]


def _ratio(row: Record, prefix: str, centre: str) -> list[str]:
    value, lower, upper = (row[prefix + key] for key in (centre, "lower", "upper"))
    if math.isnan(value):
        return [_absent(row), ""]
    decimals = _decimals(min(lower, upper - lower), 2)
    return [_number(value, decimals), _interval(lower, upper, decimals)]


def _absent(row: Record) -> str:
    return "separated" if row["separated"] else ""


def _decimals(size: float, digits: int) -> int:
    return max(0, digits - 1 - math.floor(math.log10(abs(size)))) if size else 6


def _number(value: float, decimals: int) -> str:
    return f"{value:z.{decimals}f}" if decimals <= 8 and abs(value) < 1e12 else f"{value:.4g}"


def _interval(lower: float, upper: float, decimals: int) -> str:
    return f"{_number(lower, decimals)} to {_number(upper, decimals)}"


def _table(header: list[str], rows: list[list[str]]) -> Iterator[str]:
    """The first column is text, and the others numbers."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for first, *others in (header, *rows):
        cells = [first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]
        yield "  ".join(["", *cells]).rstrip()


def _printable(line: str) -> str:
    """A level may hold a line break or an escape code, which a terminal would act on."""
    return "".join(each if each.isprintable() else " " for each in line)
