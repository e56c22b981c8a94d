"""Where a query's time went, as text and as HTML."""

import dataclasses
import html

import polars as pl

from headrace._runs import Operator, Run

_HEADINGS = ("Ran on", "Rows", "ms", "Share", "Operator")


@dataclasses.dataclass(frozen=True, repr=False)
class Profile:
    """What `Engine.profile` gives: the query's `result`, and its `run`."""

    result: pl.DataFrame
    run: Run

    def _operators(self) -> list[Operator]:
        rest = self.run.seconds - sum(operator.seconds for operator in self.run.operators)
        return [*self.run.operators, Operator("plan the query, and open what it needs", "", None, max(rest, 0.0))]

    def _cells(self, operator: Operator) -> tuple[str, ...]:
        rows = "" if operator.rows is None else f"{operator.rows:,}"
        share = operator.seconds / self.run.seconds
        return operator.ran_on, rows, f"{operator.seconds * 1e3:.1f}", f"{share:.0%}", operator.name

    def _heading(self) -> str:
        run = self.run
        moved = f", {run.bytes_to_device / 1e6:,.1f} MB to it and {run.bytes_to_host / 1e6:,.1f} MB back"
        place = f"on {run.device}{moved}" if run.device else "in Polars"
        return f"{run.seconds * 1e3:.1f} ms {place}" + (f": {run.fallback_reason}" if run.fallback_reason else "")

    def __repr__(self) -> str:
        rows = [_HEADINGS, *map(self._cells, self._operators())]
        widths = [max(len(row[at]) for row in rows) for at in range(4)]
        lines = (
            "  ".join([place.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), name])
            for place, *figures, name in rows
        )
        return "\n".join([self._heading(), *lines])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: tuple[str, ...], share: float = 0.0) -> str:
            *figures, name = map(html.escape, cells)
            bar = f"background: linear-gradient(to right, #4a90d955 {share:.1%}, transparent 0)"
            last = f'<{tag} style="text-align: left; {bar}">{name}</{tag}>'
            return f"<tr>{''.join(f'<{tag}>{figure}</{tag}>' for figure in figures)}{last}</tr>"

        body = "".join(row("td", self._cells(each), each.seconds / self.run.seconds) for each in self._operators())
        return f"<table><caption>{html.escape(self._heading())}</caption>{row('th', _HEADINGS)}{body}</table>"
