"""A comparison of runs, and the files that it is saved as."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from discover.errors import UserError, unknown
from discover.report.comparing import tables
from discover.report.comparing.caveats import caveats
from discover.report.comparing.methods import Contest, Method, contests, one_line
from discover.report.comparing.rows import Row, curve_rows, method_row, run_row
from discover.report.comparing.traces import REPORT, Trace, read_traces
from discover.store.folder import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "pdf", "svg")
DPI = 200

AnyPath = str | os.PathLike[str]


def compare(*runs: AnyPath) -> Comparison:
    """Compare the runs in these folders: each a run, a sweep, or a folder of those. A mistake raises UserError."""
    if not all(isinstance(run, str | os.PathLike) for run in runs):
        raise UserError("Give each folder as an argument of its own, as in compare(*folders) or compare(run.output).")
    traces, left_out = read_traces([Path(run).expanduser() for run in runs])
    found = contests(traces)
    return Comparison(tuple(found), tuple(map(one_line, [*left_out, *caveats(found)])))


@dataclass(frozen=True, repr=False)
class Comparison:
    """`methods`, `runs` and `curves` are lists of dicts, as `pandas.DataFrame` takes them."""

    contests: tuple[Contest, ...]
    warnings: tuple[str, ...]

    @property
    def tasks(self) -> list[str]:
        return [contest.label for contest in self.contests]

    @property
    def methods(self) -> list[Row]:
        return [method_row(contest, method) for contest in self.contests for method in contest.methods]

    @property
    def runs(self) -> list[Row]:
        return [run_row(*run) for run in self._runs()]

    @property
    def curves(self) -> list[Row]:
        return [row for run in self._runs() for row in curve_rows(*run)]

    def _runs(self) -> list[tuple[Contest, Method, Trace]]:
        return [(own, method, run) for own in self.contests for method in own.methods for run in method.runs]

    def figure(
        self,
        task: str | None = None,
        *,
        log_x: bool = False,
        min_score: float | None = None,
        against: Sequence[str] = (),
    ) -> Figure:
        """Of one of `tasks`, by default the first. `against` chooses its panels."""
        from discover.report.comparing.figures import AXES, draw, styles

        if task is not None and task not in self.tasks:
            raise unknown("task", task, self.tasks)
        against = [against] if isinstance(against, str) else against
        if wrong := set(against) - AXES.keys():
            raise unknown("axis", min(wrong), AXES)
        contest = self.contests[0 if task is None else self.tasks.index(task)]
        # A floor above all of a task's scores was meant for another task.
        scores = (gain.best_score for run in contest.runs for gain in run.gains if gain.best_score is not None)
        reached = min_score is not None and any(score > min_score for score in scores)
        return draw(contest, styles(self.contests), log_x, min_score if reached else None, against)

    def save(
        self,
        folder: AnyPath,
        formats: Sequence[str] = ("png",),
        *,
        log_x: bool = False,
        min_score: float | None = None,
        against: Sequence[str] = (),
    ) -> Path:
        """Writes the report, three CSV files and a figure for each task. Returns the report's path."""
        from matplotlib import rc_context

        folder, formats = Path(folder).expanduser(), [formats] if isinstance(formats, str) else formats
        if wrong := set(formats) - set(FORMATS):
            raise unknown("format", min(wrong), FORMATS)
        stems = {task: f"{n}-{re.sub(r'[^A-Za-z0-9_]+', '-', task)[:80]}" for n, task in enumerate(self.tasks, 1)}
        pictures = {task: f"{stem}.png" for task, stem in stems.items()}
        texts = {f"{name}.csv": tables.as_csv(getattr(self, name)) for name in ("methods", "runs", "curves")}
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name, text in ({REPORT: self.markdown(pictures) + "\n"} | texts).items():
                with replacing(folder / name) as draft:
                    draft.write_text(text, encoding="utf-8", errors="backslashreplace")
            for task, stem in stems.items():
                figure = self.figure(task, log_x=log_x, min_score=min_score, against=against)
                for suffix in dict.fromkeys(["png", *formats]):
                    with rc_context({"pdf.fonttype": 42}), replacing(folder / f"{stem}.{suffix}") as draft:
                        figure.savefig(draft, dpi=DPI)  # publishers refuse the default, Type 3 fonts
        except OSError as error:
            raise UserError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from None
        return folder / REPORT

    def markdown(self, pictures: Mapping[str, str] | None = None) -> str:
        return self._text(tables.as_markdown, pictures or {})

    _repr_markdown_ = markdown

    def __repr__(self) -> str:
        return self._text(one_line, {})

    def _text(self, escape: tables.Escape, pictures: Mapping[str, str]) -> str:
        parts = []
        for contest in self.contests:
            parts += [f"## {escape(contest.label)}", escape(tables.bearings(contest))]
            parts.append(tables.table(tables.method_cells(contest), escape))
            parts += [f"![Best score against spending]({pictures[contest.label]})"] if pictures else []
        if len(self.contests) > 1:
            parts += ["## Median scores", tables.table(tables.overview_cells(self.contests), escape)]
        warnings = "\n".join(f"- Warning: {escape(warning)}" for warning in self.warnings)
        return "\n\n".join(filter(None, [*parts, tables.KEY, warnings]))
