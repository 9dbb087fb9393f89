"""key=value arguments, in Hydra's grammar."""

import itertools
import os
import re
from collections.abc import Sequence

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from discover.errors import UserError

_HEX_ID = re.compile(r"\b(?=\w{8}\b)\d+e\d+\b")  # such as ARC's 855e0971, which Hydra would read as infinity


def is_override(word: str) -> bool:
    return bool(re.match(r"\+{0,2}\w[\w.-]*=", word))


def parted(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The paths, and the overrides of one job. A sweep's folders have an = in their names."""
    overrides = [word for word in words if is_override(word) and not os.path.exists(word)]  # noqa: PTH110 (a long word makes Path raise)
    return [word for word in words if word not in overrides], expand(overrides, sweep=False)[0]


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+")


def expand(overrides: Sequence[str], *, sweep: bool) -> list[list[str]]:
    """One list of overrides for each job."""
    choices = [_choices(override) for override in overrides]
    for override, options in zip(overrides, choices, strict=True):
        if not options or (len(options) > 1 and not sweep):
            raise UserError(
                f"'{key_of(override)}' has {len(options)} values. Sweep over several with `python -m discover -m`, "
                f"or quote text that holds a comma: \"{key_of(override)}='one, two'\"."
            )
    return [list(job) for job in itertools.product(*choices)]


def _choices(override: str) -> list[str]:
    key, _, value = override.partition("=")
    if not is_override(override):
        raise UserError(f"Cannot read '{override}'. Write settings as key=value; see `discover --help`.")
    if re.fullmatch(r"[\w,]+", value):
        override = key + "=" + _HEX_ID.sub(lambda found: _quoted(found[0]), value)
    try:
        parsed = OverridesParser.create().parse_overrides([override])[0]
        return (
            [f"{key}={item}" for item in parsed.sweep_string_iterator()] if parsed.is_sweep_override() else [override]
        )
    except HydraException:
        if re.fullmatch(r"\[[^][{}'\"]*\]", value):  # a plain list, with such as a ~ or an accent in it
            return [f"{key}=[{','.join(_quoted(item.strip()) for item in value[1:-1].split(','))}]"]
        if value.startswith(("[", "{", "'", '"')):
            raise UserError(
                f"Cannot read the value of '{key}'. Close its brackets, and quote text inside them."
            ) from None
    # Hydra's grammar has no bare &, = or accent, and model names, URLs and paths do.
    return [f"{key}={_quoted(item)}" for item in value.split(",")]


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
