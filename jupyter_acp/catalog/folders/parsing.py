"""Picks out of one settings file the parts that could loosen asking or run something."""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

from jupyter_acp.catalog.folders.sources import Source

Keys = tuple[str, ...]


class Part(NamedTuple):
    #: As it is shown.
    text: str
    #: What a yes is given for.
    content: str
    #: Set for one item of the source's list of rules.
    rule: str | None = None


def risky_parts(source: Source, text: str) -> list[Part]:
    try:
        parsed = _parse(source.form, text)
        # An escape hides a suspect in the file's text, but not in its values.
        values = "\n".join(value for _, value in _leaves(parsed, ()) if parsed)
        suspects = _suspects(source, text) or _suspects(source, values)
        return [*(Part(each, text) for each in suspects), *_risky_keys(source, parsed)]
    except (ValueError, RecursionError):
        return [Part("cannot be parsed, so it could hold anything", text)]


def _suspects(source: Source, text: str) -> list[str]:
    if not source.suspect:
        return []
    found = re.finditer(source.suspect, "\n".join(text.splitlines()), re.MULTILINE)
    return [each[0].strip() for each in found]


def _risky_keys(source: Source, parsed: dict[str, Any]) -> Iterator[Part]:
    rules = tuple(source.rules.split("."))
    for keys, value in _units(parsed, (), rules):
        if not all(_harmless(source, *leaf) for leaf in _leaves(value, keys)):
            is_rule = keys[:-1] == rules
            written = json.dumps(value, ensure_ascii=False, default=str)
            line = f"{'.'.join(rules if is_rule else keys)}: {written}"
            yield Part(line, line, str(value) if is_rule else None)


def _parse(form: str, text: str) -> dict[str, Any]:
    parsed: object = {}
    if form == "toml":
        parsed = tomllib.loads(text)
    elif form == "markdown":
        parsed = _front_matter(text)
    elif form == "json" and text.strip():
        try:
            parsed = json.loads(text, object_pairs_hook=_each_key_once)
        except json.JSONDecodeError:
            import json5

            parsed = json5.loads(text, allow_duplicate_keys=False)
    if not isinstance(parsed, dict):
        raise ValueError("not an object")
    return parsed


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Parsers differ on which of two equal keys counts."""
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return members


def _front_matter(text: str) -> object:
    if not text.lstrip().startswith("---"):
        return {}
    import yaml

    # Agents differ on where an unusual one ends, and some run one that opens with ---js.
    found = re.match(r"---[ \t]*\n(.*?)^---[ \t]*$", text, re.DOTALL | re.MULTILINE)
    if not found or "---" in found[1]:
        raise ValueError("unusual front matter")
    try:
        if any(isinstance(token, yaml.AliasToken | yaml.TagToken) for token in yaml.scan(found[1])):
            raise ValueError("an alias can grow without bound, and a tag can be code")
        return yaml.load(found[1], yaml.BaseLoader) or {}
    except yaml.YAMLError:
        return _plain_lines(found[1])


def _plain_lines(text: str) -> dict[str, Any]:
    """Agents accept `argument-hint: [a] [b]`, and a description with a colon. YAML does not."""
    lines = [line for line in text.splitlines() if line.strip()]
    pairs = [found for line in lines if (found := re.fullmatch(r"([\w-]+): +(.*)", line))]
    if len(pairs) < len(lines):
        raise ValueError("not one key on each line")
    return _each_key_once([(each[1], each[2].strip()) for each in pairs])


def _units(value: Any, keys: Keys, rules: Keys) -> Iterator[tuple[Keys, Any]]:
    """Each top-level key, but down to single rules, so that adding one leaves the rest agreed."""
    container = list if keys == rules else dict
    if keys == rules[: len(keys)] and isinstance(value, container):
        for key, item in _members(value):
            yield from _units(item, (*keys, key), rules)
    else:
        yield keys, value


def _leaves(value: Any, keys: Keys) -> Iterator[tuple[Keys, str]]:
    # An empty object is a value: it switches some features on.
    if isinstance(value, list | dict) and value != {}:
        for key, item in _members(value):
            yield from _leaves(item, (*keys, key))
    else:
        yield keys, value if isinstance(value, str) else json.dumps(value, default=str)


def _members(value: Any) -> Iterator[tuple[str, Any]]:
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    return ((str(key), item) for key, item in pairs)


def _harmless(source: Source, keys: Keys, value: str) -> bool:
    for pattern in source.harmless.split():
        dotted, _, values = pattern.partition("=")
        wanted = dotted.split(".")
        fits = len(keys) == len(wanted) if values else len(keys) >= len(wanted)
        same = all(each in ("*", key) for each, key in zip(wanted, keys, strict=False))
        if fits and same and (not values or value in values.split("|")):
            return True
    return False
