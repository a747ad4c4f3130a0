"""The settings that point each agent at the scripted model, and keep it off the network."""

import json
from dataclasses import dataclass, field

from tests.real_agents.dialects import Json

KEY = "dummy-key"
MODELS = ("scripted", "scripted-2")


@dataclass(frozen=True)
class Config:
    """Environment variables, and files relative to HOME (text, or a value to write as JSON)."""

    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str | Json] = field(default_factory=dict)


def opencode(url: str | None, ask: bool) -> Config:
    off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE")
    settings: Json = {"share": "disabled"}
    if url:
        model = {
            "reasoning": True,
            "modalities": {"input": ["text", "image"], "output": ["text"]},
            "limit": {"context": 200_000, "output": 8_000},
        }
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
            "models": dict.fromkeys(MODELS, model),
        }
        settings |= {
            "provider": {"local": provider},
            "enabled_providers": ["local"],
            "model": f"local/{MODELS[0]}",
        }
    if ask:
        settings["permission"] = {"edit": "ask", "bash": "ask"}
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in off}
    return Config(env | {"OPENCODE_CONFIG_CONTENT": json.dumps(settings)})


def claude(url: str | None, ask: bool) -> Config:
    env = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
    if url:
        env |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}
        env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
    settings: Json = {"permissions": {"defaultMode": "default"}}
    return Config(env, {".claude/settings.json": settings} if ask else {})


def codex(url: str | None, ask: bool) -> Config:
    lines = ["check_for_update_on_startup = false", "analytics.enabled = false"]
    lines.append("tools.update_plan.enabled = true")
    env = {"INITIAL_AGENT_MODE": "read-only"} if ask else {}
    if url:
        env["CODEX_SCRIPTED_KEY"] = KEY
        lines += [
            'model_provider = "local"',
            "[model_providers.local]",
            'name = "local"',
            f'base_url = "{url}/v1"',
            'env_key = "CODEX_SCRIPTED_KEY"',
        ]
    return Config(env, {".codex/config.toml": "\n".join(lines) + "\n"})


def pi(url: str | None, ask: bool) -> Config:
    env = {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}
    if not url:
        return Config(env)
    provider = {
        "baseUrl": f"{url}/v1",
        "api": "openai-completions",
        "apiKey": KEY,
        "models": [{"id": name, "reasoning": True, "input": ["text", "image"]} for name in MODELS],
    }
    files: dict[str, str | Json] = {
        ".pi/agent/models.json": {"providers": {"local": provider}},
        ".pi/agent/settings.json": {"defaultProvider": "local", "defaultModel": MODELS[0]},
    }
    return Config(env, files)


def gemini(url: str | None, ask: bool) -> Config:
    settings: Json = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
    }
    env = {}
    if url:
        env = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}
        settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
        settings["model"] = {"name": "gemini-2.5-pro"}
    if ask:  # in an untrusted folder, the client's MCP servers are silently ignored
        env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    return Config(env, {".gemini/settings.json": settings})


def codebuddy(url: str | None, ask: bool) -> Config:
    env = {"DISABLE_TELEMETRY": "1", "DISABLE_AUTOUPDATER": "1", "DISABLE_ERROR_REPORTING": "1"}
    if not url:
        return Config(env)
    env |= {
        "CODEBUDDY_API_KEY": KEY,
        "CODEBUDDY_BASE_URL": f"{url}/v1",
        "CODEBUDDY_MODEL": MODELS[0],
    }
    return Config(env)


def kimi(url: str | None, ask: bool) -> Config:
    env = {"KIMI_DISABLE_TELEMETRY": "1", "KIMI_CODE_NO_AUTO_UPDATE": "1"}
    if not url:
        return Config(env)
    lines = [f'default_model = "{MODELS[0]}"', "[providers.local]", 'type = "openai"']
    lines += [f'base_url = "{url}/v1"', f'api_key = "{KEY}"']
    for name in MODELS:
        lines += [f"[models.{name}]", 'provider = "local"', f'model = "{name}"']
        lines += [
            "max_context_size = 200000",
            'capabilities = ["thinking", "image_in", "tool_use"]',
        ]
    return Config(env, {".kimi-code/config.toml": "\n".join(lines) + "\n"})


def hermes(url: str | None, ask: bool) -> Config:
    settings: Json = {  # JSON is valid YAML
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "model_catalog": {"enabled": False},
    }
    if url:
        settings["model"] = {
            "provider": "custom",
            "default": MODELS[0],
            "base_url": f"{url}/v1",
            "api_key": KEY,
            "context_length": 200_000,
        }
    return Config({"AWS_EC2_METADATA_DISABLED": "true"}, {".hermes/config.yaml": settings})
