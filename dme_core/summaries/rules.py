"""A subgroup in words and as a formula, with one condition for each variable."""

import math
import re
from dataclasses import dataclass, replace

import pandas as pd

from dme_core.summaries.splits import Split
from dme_core.terms import literal, quote

# A level that could be read as part of the rule round it goes in quotes.
_CONFUSABLE = re.compile(r",| or | and |^not |^\s|\s$|^$")


@dataclass(frozen=True)
class Range:
    """above < value ≤ up_to. A date is a number of days since 1970."""

    name: str
    is_date: bool
    above: float = -math.inf
    up_to: float = math.inf

    def sides(self, split: Split) -> "tuple[Range, Range]":
        return replace(self, up_to=split.threshold), replace(self, above=split.threshold)

    @property
    def text(self) -> str:
        if self.up_to == math.inf:
            return f"{self.name} > {self._shown(self.above)}"
        start = "" if self.above == -math.inf else f"{self._shown(self.above)} < "
        return f"{start}{self.name} ≤ {self._shown(self.up_to)}"

    @property
    def expression(self) -> str:
        ends = ((">", self.above), ("<=", self.up_to))
        return " & ".join(
            f"{quote(self.name)} {sign} {literal(end)}" for sign, end in ends if math.isfinite(end)
        )

    def _shown(self, end: float) -> str:
        if not self.is_date:
            return literal(end)
        moment = pd.Timestamp(round(end * 86_400e6), unit="us")
        return str(moment).removesuffix(" 00:00:00")


@dataclass(frozen=True)
class LevelSet:
    """The levels at the places `kept`."""

    name: str
    levels: tuple[str, ...]
    kept: frozenset[int]

    def sides(self, split: Split) -> "tuple[LevelSet, LevelSet]":
        left = self.kept & split.levels
        return replace(self, kept=left), replace(self, kept=self.kept - left)

    @property
    def text(self) -> str:
        negated, levels = self._shorter_list()
        *others, last = (f"“{level}”" if _CONFUSABLE.search(level) else level for level in levels)
        listed = f"{', '.join(others)} or {last}" if others else last
        return f"{self.name} is {'not ' * negated}{listed}"

    @property
    def expression(self) -> str:
        negated, levels = self._shorter_list()
        name, listed = quote(self.name), ", ".join(map(literal, levels))
        if len(levels) == 1:
            return f"{name} {'!=' if negated else '=='} {listed}"
        return f"!({name} %in% c({listed}))" if negated else f"{name} %in% c({listed})"

    def _shorter_list(self) -> tuple[bool, list[str]]:
        """Whether the list is of the levels left out, and the list."""
        negated = 2 * len(self.kept) > len(self.levels)
        return negated, [x for i, x in enumerate(self.levels) if (i in self.kept) != negated]


Condition = Range | LevelSet
