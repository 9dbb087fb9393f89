"""Writes a small working task to start from."""

import shlex
import shutil
from argparse import Namespace

from discover.errors import UserError
from discover.task import data_folder


def init(args: Namespace) -> int:
    folder = args.folder.expanduser()
    sources = [data_folder("starter") / name for name in ("seed.py", "evaluator.py", "config.yaml")]
    try:
        if taken := [source.name for source in sources if (folder / source.name).exists()]:
            raise UserError(f"{folder} already holds {taken[0]}. Name another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        for source in sources:
            shutil.copyfile(source, folder / source.name)
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}. Name another folder.") from None
    print(
        "Wrote seed.py, evaluator.py and config.yaml. Try them, and then make them your own:\n"
        f"  cd {shlex.quote(str(folder))}\n"
        "  discover evaluate evaluator.py seed.py\n"
        "  discover run seed.py evaluator.py -c config.yaml"
    )
    return 0
