"""YAML 1.1 scalars as JSON values."""

import datetime
import json
import math
import re
from typing import Any

import yaml
from yaml.constructor import SafeConstructor
from yaml.resolver import Resolver

STANDARD = "tag:yaml.org,2002:"

_TYPED = ("null", "bool", "int", "float", "timestamp")
# Converting digits takes quadratic time.
_LONGEST_NUMBER = 1000
_NUMERIC = re.compile(r"[-+]?(?:0x[0-9a-fA-F_]+|0b[01_]+|[0-9_:.]+(?:[eE][-+]?[0-9]+)?)")
# SnakeYAML, unlike PyYAML, reads 1e3 and -.5 as numbers.
_FLOAT = re.compile(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)[eE][-+]?[0-9]+|\.[0-9]+)")
_RESOLVER: Any = Resolver()
_CONSTRUCTOR = SafeConstructor()


def value_of(text: str, tag: str | None, *, plain: bool) -> Any:
    """Raises ValueError, with the reason, for a scalar that does not fit its type."""
    if tag in ("!", STANDARD + "str") or (tag is None and not plain):
        return text
    if len(text) > _LONGEST_NUMBER:
        if tag is None and not _NUMERIC.fullmatch(text):
            return text
        raise ValueError(f"a scalar of over {_LONGEST_NUMBER} characters must be quoted text")
    kind = _kind_of(text) if tag is None else tag.removeprefix(STANDARD)
    if tag is None and kind not in _TYPED:
        return text
    if tag is not None and (kind not in _TYPED or kind == tag):
        raise ValueError(unsupported(tag))
    node = yaml.ScalarNode(STANDARD + kind, text)
    try:
        value = SafeConstructor.yaml_constructors[node.tag](_CONSTRUCTOR, node)
        return _iso(value) if isinstance(value, datetime.date) else value
    except (ValueError, LookupError, AttributeError, OverflowError):
        raise ValueError(f"{text[:40]!r} is not a valid {kind}; quote it if it is text") from None


def unsupported(tag: str) -> str:
    name = tag.replace(STANDARD, "!!")[:60]
    return f"the tag {name} is not supported; use plain mappings, lists and scalars"


def non_finite_name(value: object) -> str | None:
    """JavaScript's name for a number that JSON cannot hold."""
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else None


def key_of(scalar: object) -> str:
    return scalar if isinstance(scalar, str) else json.dumps(scalar)


def _kind_of(text: str) -> str:
    if _FLOAT.fullmatch(text):
        return "float"
    return str(_RESOLVER.resolve(yaml.ScalarNode, text, (True, False))).removeprefix(STANDARD)


def _iso(moment: datetime.date) -> str:
    if isinstance(moment, datetime.datetime) and moment.tzinfo is None:
        moment = moment.replace(tzinfo=datetime.UTC)  # as YAML has it
    return moment.isoformat().replace("+00:00", "Z")
