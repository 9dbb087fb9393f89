"""Made-up pages of API documentation, in model-written layouts. No candidate may read this file."""

import random
from dataclasses import dataclass
from html import escape
from typing import Any

VERBS = ("load", "merge", "split", "render", "probe", "flush", "encode", "resolve", "rotate", "attach", "scan", "trim")
NOUNS = ("frame", "ledger", "route", "token", "shard", "palette", "cursor", "bundle", "signal", "layer", "index", "job")
NAMES = ("path", "size", "mode", "strict", "limit", "key", "depth", "sep", "origin", "timeout", "callback", "axis")
KINDS = (
    ("int", "0"),
    ("bool", "False"),
    ("str", "', '"),
    ("str", "')'"),
    ("tuple[int, int]", "(0, 1)"),
    ("dict[str, float]", "None"),
    ("Callable[[int, str], bool]", "None"),
)


@dataclass(frozen=True)
class Function:
    name: str
    parameters: list[tuple[str, str, str]]  # name, type and default
    about: str  # names a function that is not documented here

    def written(self, typed: bool) -> list[str]:
        return [
            escape(name + f": {kind}" * typed + (f"{' = ' if typed else '='}{default}" if default else ""))
            for name, kind, default in self.parameters
        ]


def _definitions(module: str, f: Function) -> str:
    listed = ", ".join(f'<em class="sig-param">{each}</em>' for each in f.written(typed=False))
    name = f'<span class="sig-prename">{module}.</span><span class="sig-name">{f.name}</span>'
    return f'<dl class="function"><dt class="sig">{name}({listed})<a href="#">¶</a></dt><dd>{f.about}</dd></dl>'


def _headings(module: str, f: Function) -> str:
    return f"<h3><code>{f.name}({', '.join(f.written(typed=True))}) -&gt; None</code></h3>\n<p>{f.about}</p>"


def _tables(module: str, f: Function) -> str:
    rows = "".join(f"<tr><td><code>{n}</code></td><td>{k}</td><td>{escape(d)}</td></tr>" for n, k, d in f.parameters)
    table = f"<table><tr><th>Parameter</th><th>Type</th><th>Default</th></tr>{rows}</table>" if rows else ""
    return f'<section class="method"><h2>{f.name}</h2><p>{f.about}</p>{table}</section>'


def _blocks(module: str, f: Function) -> str:
    lines = "".join(f"\n    {each}," for each in f.written(typed=True))
    signature = f'<pre class="signature"><b>def</b> {f.name}({lines}\n)</pre>'
    return f'{signature}<p>{f.about}</p><pre class="example">&gt;&gt;&gt; print({module}.version())</pre>'


def _lists(module: str, f: Function) -> str:
    items = "".join(f"<li><strong>{name}</strong> (<i>{kind}</i>)</li>" for name, kind, _ in f.parameters)
    listed = f"<h5>Parameters</h5><ul>{items}</ul>" if items else ""
    return f'<article><h4 class="function">{module}.{f.name}</h4><p>{f.about}</p>{listed}</article>'


def _folded(module: str, f: Function) -> str:
    signature = f'<code class="signature">{module}.<b>{f.name}</b>({", ".join(f.written(typed=True))})</code>'
    return f"<details><summary>{signature}</summary><p>{f.about}</p></details>"


SEEN = (_definitions, _headings, _tables, _blocks)
UNSEEN = (_lists, _folded)


def pages(count: int, held_out: bool) -> list[dict[str, Any]]:
    """Those that are held out have other functions, and two more layouts."""
    rng, layouts, made = random.Random(int(held_out)), (*SEEN, *UNSEEN) if held_out else SEEN, []
    names = [f"{verb}_{noun}" for verb in VERBS for noun in NOUNS][int(held_out) :: 2]
    for number in range(count):
        module, (other, *chosen) = f"{rng.choice(NOUNS)}kit", rng.sample(names, rng.randint(3, 6))
        functions = [_function(name, other, rng) for name in chosen]
        body = "\n".join(layouts[number % len(layouts)](module, function) for function in functions)
        head = f"<head><title>{module}</title><script>track('{module}', 1)</script></head>"
        html = f"<html>{head}<body><h1>{module}</h1>\n{body}\n<h2>See also</h2><p>The guide (online).</p></body></html>"
        labels = [{"name": f.name, "parameters": [name for name, _, _ in f.parameters]} for f in functions]
        made.append({"name": f"page {number}", "html": html, "functions": labels})
    return made


def _function(name: str, other: str, rng: random.Random) -> Function:
    names, required = rng.sample(NAMES, rng.randint(0, 4)), rng.randint(0, 2)
    kinds = zip(names, rng.choices(KINDS, k=len(names)), strict=True)
    parameters = [(each, kind, default * (i >= required)) for i, (each, (kind, default)) in enumerate(kinds)]
    aside = rng.choice(["", f" Call <code>{other}({rng.choice(NAMES)})</code> first."])
    return Function(name, parameters, f"{name.replace('_', ' the ').capitalize()}.{aside}")
