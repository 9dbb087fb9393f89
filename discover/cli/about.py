"""What this install holds. These commands need no Hydra, so they answer at once."""

import json
from argparse import Namespace
from pathlib import Path

from discover.task import data_folder


def options(group: str, config_dir: Path | None = None) -> list[str]:
    folders = [data_folder("conf"), *filter(None, [config_dir])]
    return sorted({path.stem for folder in folders for path in (folder / group).glob("*.yaml")})


def list_options(args: Namespace) -> int:
    names = {group: options(group) for group in ("search", "bench")}
    print(json.dumps(names) if args.json else "\n".join(f"+{group}=  {', '.join(names[group])}" for group in names))
    return 0


def version(args: Namespace) -> int:
    from importlib import metadata

    print(metadata.version("discover-evolve"))
    return 0
