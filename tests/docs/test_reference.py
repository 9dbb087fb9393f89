"""The tables of keys and defaults, against conf/."""

import re
import tomllib

import yaml

from discover.plan import CALLS_IN_FLIGHT, DRAFTS_IN_FLIGHT
from support.manual import PAGES, ROOT


def _leaves(tree, prefix):
    for name, value in tree.items():
        if value and isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        elif name != "defaults":
            yield prefix + name, value


def _conf(pattern, prefix=""):
    trees = (yaml.safe_load(path.read_text(encoding="utf-8")) for path in sorted((ROOT / "conf").glob(pattern)))
    return [dict(_leaves(tree, prefix)) for tree in trees]


[CONFIG], [SYNTHESIS] = _conf("config.yaml"), _conf("synthesize.yaml")
GROUPS = [*_conf("bench/*.yaml"), *_conf("search/*.yaml", "search.")]


def _documented():
    """Each page, key and default. In a row of several keys, the later ones may leave out their section."""
    for name, page in PAGES.items():
        for row in page.rows:
            heading, first = next(iter(row.items()))
            if (default := row.get("Default", row.get("Weight"))) is None:
                continue
            keys = re.findall(r"`([\w.]+?)(?:\.NAME)?`", first)
            defaults = default.split(", ") if default.count(", ") == len(keys) - 1 else [default] * len(keys)
            section = heading.strip("`") if heading.endswith(".`") else "".join(keys[0].rpartition(".")[:2])
            for key, text in zip(keys, defaults, strict=True):
                yield name, key if "." in key else section + key, text


def _states(text, value):
    """Where conf/ has nothing, a page says in words what then happens."""
    if value in (None, [], {}):
        return text not in ("true", "false")
    return yaml.safe_load(re.split(r"[;:] |, (?=[a-z])", text.replace("`", ""))[0] or "null") == value


def test_every_key_is_in_a_table():
    assert CONFIG.keys() - {key for page, key, _ in _documented() if page != "synthesize.md"} == set()


def test_every_key_in_a_table_has_the_default_that_it_states():
    def candidates(page, key):
        trees = [CONFIG | SYNTHESIS] if page == "synthesize.md" else [CONFIG] if key in CONFIG else GROUPS
        return [tree[key] for tree in trees if key in tree]

    assert [
        (page, key, text, candidates(page, key))
        for page, key, text in _documented()
        if not any(_states(text, value) for value in candidates(page, key))
    ] == []


def test_the_default_that_depends_on_the_model_is_stated():
    [text] = [text for page, key, text in _documented() if (page, key) == ("configuration.md", "in_flight")]
    assert text == f"{CALLS_IN_FLIGHT}, or {DRAFTS_IN_FLIGHT} with no model"


def test_every_setting_in_the_text_exists():
    known = {key for tree in (CONFIG, SYNTHESIS, *GROUPS) for key in tree}
    sections = {key.partition(".")[0] for key in known if "." in key}
    spans = [(name, span) for name, page in PAGES.items() if name != "switching.md" for span in page.spans]
    named = [(name, found) for name, span in spans if (found := re.match(r"""["']?((\w+)\.\w+)""", span))]
    ours = [(name, found[1]) for name, found in named if found[2] in sections]
    nested = {"search.first", "search.model_free"}  # these come from a defaults list
    files = re.compile(r".*\.(py|md|log|txt)")
    assert len(ours) > 100
    assert [
        (name, key)
        for name, key in ours
        if not (files.fullmatch(key) or key in nested or any(f"{each}.".startswith(f"{key}.") for each in known))
    ] == []


def test_every_extra_is_documented_and_every_documented_one_exists():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
    assert {row["Extra"].strip("`") for row in PAGES["installing.md"].rows if "Extra" in row} == extras.keys()
    lines = [line for page in PAGES.values() for line in (*page.shell_lines, *page.spans)]
    lists = [found for line in lines for found in re.findall(r"pip install .*\[([a-z,-]+)\]", line)]
    assert lists and {name for names in lists for name in names.split(",")} <= extras.keys()
