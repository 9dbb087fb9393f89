"""`discover view`: the dashboard of runs that have ended, or that another process is running."""

import asyncio
import functools
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from discover.cli.compose import compose
from discover.cli.overrides import key_of, parted
from discover.dashboard.address import open_door
from discover.dashboard.server import serving
from discover.dashboard.viewed import Viewed, Writer
from discover.errors import UserError
from discover.prompts.builder import Wording
from discover.settings.checks import checked
from discover.settings.run import MonitorSettings, Settings
from discover.store.folder import RunFolder

_KEYS = ("llm.", "monitor.", "budget.usd")
_RETRIES = 2  # someone is waiting


def _parser() -> ArgumentParser:
    usage = "discover view RUN... [options] [key=value ...]"
    parser = ArgumentParser("discover view", usage, "Browse runs, live or finished. Ctrl-C ends it.")
    parser.add_argument("words", nargs="+", help="run or sweep folders, and llm.*, monitor.* or budget.usd overrides")
    parser.add_argument("--port", type=int, help="monitor.port")
    parser.add_argument("--host", help="monitor.host")
    parser.add_argument("-m", "--model", help="writes the summaries of a run that has ended")
    parser.add_argument("--api-base", help="that model's server")
    parser.add_argument("--trust", action="store_true", help="to draw answers, run the scorer that the run names")
    return parser


def main(words: Sequence[str]) -> int:
    args = _parser().parse_intermixed_args(words)
    paths, overrides = parted(args.words)
    if not paths:
        raise UserError("Name a run or a sweep: discover view RUN...")
    settings = _settings(args, overrides)
    writer = _writer(settings)
    try:
        runs = [Viewed(folder, args.trust, writer) for path in paths for folder in _folders(Path(path).expanduser())]
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}. Check the path.") from None
    asyncio.run(_serve(runs, settings.monitor))
    return 0


def _folders(path: Path) -> list[RunFolder]:
    folder = RunFolder(path.parent if path.name == RunFolder(path).journal.name else path)
    return folder.runs() or [folder]


def _settings(args: Namespace, overrides: list[str]) -> Settings:
    if stray := [key for key in map(key_of, overrides) if not key.startswith(_KEYS)]:
        raise UserError(f"'{stray[0]}' has no effect on a view. It takes llm.*, monitor.* and budget.usd.")
    given = {"monitor.port": args.port, "monitor.host": args.host, "llm.model": args.model}
    return checked(Settings, compose(overrides, given | {"llm.api_base": args.api_base, "llm.retries": _RETRIES}))


def _writer(settings: Settings) -> Writer | None:
    """Only a model that is named: a key in the environment does not choose one here."""
    llm = settings.llm
    if not (llm.model or llm.models):
        if llm.api_base or llm.api_key or llm.guide:
            raise UserError("A server, key or guide is set, but no model. Name one with --model.")
        return None
    if not (pools := llm.pools()).writers:
        return None
    gateway = functools.cache(lambda: settings.gateway(replace(pools, embedder=None, judges=())))
    return Writer(gateway, Wording(settings.prompt.artifact_chars), settings.budget.usd)


async def _serve(runs: list[Viewed], monitor: MonitorSettings) -> None:
    async with serving(runs, open_door(monitor.host, monitor.port)):
        await runs[0].follow()  # so that a long journal is read while the browser opens
        await asyncio.Event().wait()
