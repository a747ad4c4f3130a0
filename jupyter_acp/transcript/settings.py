"""An agent's settings in one shape, whether it sends config options, modes or models."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, TypedDict

from ..errors import UsageError
from .values import Json, mapping, mappings, string

#: What users call a setting, and the protocol's category for it.
CATEGORIES = {"model": "model", "mode": "mode", "effort": "thought_level", "fast": "speed"}
_SWITCHES = dict.fromkeys(("true", "on", "yes"), True) | dict.fromkeys(
    ("false", "off", "no"), False
)


class Choice(TypedDict):
    value: str
    name: str
    group: str


class Setting(TypedDict):
    id: str
    name: str
    category: str
    #: "select" or "boolean".
    type: str
    #: As the agent reported it.
    value: Any
    choices: list[Choice]
    #: The protocol's method that changes it.
    method: str


def read_settings(response: Json, known: list[Setting]) -> list[Setting]:
    """The settings after `response`."""
    legacy = [each for each in known if each["method"] != "session/set_config_option"]
    settings = [each for each in known if each not in legacy]
    if isinstance(response.get("configOptions"), list):
        settings = [
            _config_option(option)
            for option in mappings(response["configOptions"])
            if option.get("type") in ("select", "boolean")
        ]
    for category in ("model", "mode"):
        if not any(each["category"] == category for each in settings):
            state = mapping(response.get(f"{category}s"))
            kept = [each for each in legacy if each["category"] == category]
            settings += [_legacy(category, state)] if state else kept
    return settings


def with_value(settings: list[Setting], name: str, value: object) -> list[Setting]:
    target = lookup(settings, name)
    return [{**each, "value": value} if each is target else each for each in settings]


def lookup(settings: list[Setting], name: str) -> Setting | None:
    category = CATEGORIES.get(name, name)
    by_id = (each for each in settings if each["id"] == name)
    return next(by_id, None) or next((s for s in settings if s["category"] == category), None)


def allowed_choices(setting: Setting, models: list[str]) -> list[Choice]:
    """The choices of `setting`, less the models that the allow-list `models` leaves out."""
    choices = setting["choices"]
    if setting["category"] != "model" or not models:
        return choices
    return [each for each in choices if any(fnmatchcase(each["value"], glob) for glob in models)]


def resolve(
    settings: list[Setting], name: str, value: str | bool, models: list[str]
) -> tuple[Setting, str | bool]:
    """The setting and the value that a user means, or an error that lists the valid ones."""
    setting = lookup(settings, name)
    if setting is None:
        offered = ", ".join(each["id"] for each in settings) or "none"
        raise UsageError(f"This agent has no setting {name!r}. Its settings: {offered}.")
    wanted = str(value).casefold()
    if setting["type"] == "boolean":
        if wanted not in _SWITCHES:
            raise UsageError(f"{value!r} is not a value of {name}. Choose on or off.")
        return setting, _SWITCHES[wanted]
    choices = allowed_choices(setting, models)
    matches = [each for each in choices if each["value"] == value] or [
        each
        for each in choices
        if wanted in (each["value"].casefold(), each["name"].casefold())
        or each["value"].casefold().endswith(f"/{wanted}")
    ]
    if len(matches) == 1:
        return setting, matches[0]["value"]
    valid = ", ".join(each["value"] for each in matches or choices)
    problem = "matches several values" if matches else "is not a value"
    raise UsageError(f"{value!r} {problem} of {name}. Choose from: {valid}.")


def canonical_name(settings: list[Setting], name: str) -> str:
    """What users call the setting, whether `name` is that or its id."""
    setting = lookup(settings, name)
    if setting is None or name in CATEGORIES:
        return name
    return next((each for each in CATEGORIES if lookup(settings, each) is setting), setting["id"])


def remembered(
    settings: list[Setting], *choices: Mapping[str, str | bool]
) -> dict[str, str | bool]:
    """The choices merged, each setting under one name. Later ones win."""
    return {canonical_name(settings, name): each[name] for each in choices for name in each}


def label(setting: Setting) -> str:
    if setting["type"] == "boolean":
        return "on" if setting["value"] else "off"
    names = (each["name"] for each in setting["choices"] if each["value"] == setting["value"])
    return next(names, string(setting["value"]))


def labels(settings: list[Setting]) -> dict[str, str]:
    """The current model and mode, by name."""
    return {name: label(each) for name in ("model", "mode") if (each := lookup(settings, name))}


def _choice(value: object, name: object, group: str = "") -> Choice:
    provider, slash, _ = string(value).partition("/")
    group = group or (provider if slash else "")
    return {"value": string(value), "name": string(name) or string(value), "group": group}


def _config_option(option: Json) -> Setting:
    choices = []
    for item in mappings(option.get("options")):
        group = string(item.get("name")) if "group" in item else ""
        for each in mappings(item.get("options")) if "group" in item else [item]:
            choices.append(_choice(each.get("value"), each.get("name"), group))
    option_id = string(option.get("id"))
    return {
        "id": option_id,
        "name": string(option.get("name")) or option_id,
        "category": string(option.get("category")) or CATEGORIES.get(option_id, ""),
        "type": option["type"],
        "value": option.get("currentValue"),
        "choices": choices,
        "method": "session/set_config_option",
    }


def _legacy(category: str, state: Json) -> Setting:
    name = category.capitalize()
    return {
        "id": category,
        "name": name,
        "category": category,
        "type": "select",
        "value": state.get(f"current{name}Id"),
        "choices": [
            _choice(each.get("modelId", each.get("id")), each.get("name"))
            for each in mappings(state.get(f"available{name}s"))
        ],
        "method": f"session/set_{category}",
    }
