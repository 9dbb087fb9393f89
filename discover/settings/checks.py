"""Builds settings from plain data, and says what is wrong with it."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from discover.errors import UserError, page

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Span = Annotated[float, Field(gt=0, le=1e6)]  # seconds

_FORMS = {"objectives": "each metric's direction, as in objectives={accuracy:max,latency:min}"}


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)


def _form(kind: type, name: str) -> str | None:
    field = getattr(kind, "__dataclass_fields__", {}).get(name)
    return field.metadata.get("form") if field else None


def checked[T](kind: type[T], values: dict[str, Any], prefix: str = "") -> T:
    """Build a dataclass or a Section, naming the key at fault if that fails."""
    try:
        return TypeAdapter(kind).validate_python(values, extra=None if issubclass(kind, Section) else "forbid")
    except ValidationError as failure:
        error = failure.errors()[0]
    key = prefix + ".".join(map(str, error["loc"]))
    if error["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        raise UserError(f"Unknown key '{key}'. Check its spelling against {page('docs/configuration.md')}.")
    if error["type"] == "missing":
        raise UserError(f"The key '{key}' is missing. Give it a value.")
    given = "" if "key" in key else f" {error['input']!r}"
    name = str(error["loc"][0]) if error["loc"] else ""
    if form := _FORMS.get(prefix + name) or _form(kind, name):
        raise UserError(f"Bad value{given} for '{prefix}{name}'. Give {form}.")
    raise UserError(f"Bad value{given} for '{key}'. {error['msg']}.")
