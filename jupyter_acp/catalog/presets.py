"""The agents that work by name, with no entry in the user's file."""

from typing import Any

from jupyter_acp.transcript.spec import AgentSpec, Quirks

# These choose a cloud account or region. The keys that open a whole account are not among them:
# the user names those in ``forward_env``.
_AWS = [
    "AWS_PROFILE",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_EC2_METADATA_DISABLED",
]
_GOOGLE = ["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"]
_TELEMETRY = ["DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER", "DISABLE_ERROR_REPORTING"]
#: For agents that work with many makers' models.
_PROVIDERS = [
    "ANTHROPIC_*",
    "AZURE_OPENAI_*",
    "CEREBRAS_API_KEY",
    "DEEPSEEK_API_KEY",
    "FIREWORKS_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "GROQ_API_KEY",
    "MINIMAX_API_KEY",
    "MISTRAL_API_KEY",
    "MOONSHOT_API_KEY",
    "OLLAMA_*",
    "OPENAI_*",
    "OPENROUTER_*",
    "TOGETHER_API_KEY",
    "XAI_API_KEY",
    "ZAI_API_KEY",
    *_AWS,
    *_GOOGLE,
]
#: Claude's model can enter plan mode unasked, where a classifier would answer in the user's place.
_ASK_WHILE_PLANNING = {"claudeCode": {"options": {"settings": {"useAutoModeDuringPlan": False}}}}


def _preset(id: str, name: str, line: str, npm: str | None = None, **fields: Any) -> AgentSpec:
    command, *args = line.split()
    if npm:
        fields = {
            "install": f"npm install -g {npm}",
            "npx": " ".join(["npx", "-y", npm, *args]),
            **fields,
        }
    return AgentSpec(id, name, command, args, preset=True, **fields)


_ALL = [
    _preset(
        "opencode",
        "opencode",
        "opencode acp",
        npm="opencode-ai",
        login="opencode auth login",
        forward_env=["OPENCODE_*", *_PROVIDERS],
        can_ask=True,
        ask_addon="opencode",
    ),
    _preset(
        "claude",
        "Claude",
        "claude-agent-acp",
        npm="@agentclientprotocol/claude-agent-acp",
        aliases=["claude_code", "claude-acp"],
        login="claude-agent-acp --cli auth login, or set ANTHROPIC_API_KEY",
        forward_env=[
            "ANTHROPIC_*",
            "CLAUDE_*",
            "CLOUD_ML_REGION",
            "MAX_THINKING_TOKENS",
            *_TELEMETRY,
            *_AWS,
            *_GOOGLE,
        ],
        can_ask=True,
        asking_modes=["default", "plan"],
        reports_as="@agentclientprotocol/claude-agent-acp",
        quirks=Quirks(repeats_plan=True, asking_meta=_ASK_WHILE_PLANNING, read_barrier="claude"),
    ),
    _preset(
        "codex",
        "Codex",
        "codex-acp",
        npm="@agentclientprotocol/codex-acp",
        aliases=["codex-acp"],
        login="%acp login, or set OPENAI_API_KEY",
        forward_env=["CODEX_*", "OPENAI_*", "AZURE_OPENAI_*", "INITIAL_AGENT_MODE", "NO_BROWSER"],
        can_ask=True,
        asking_modes=["read-only"],
        quirks=Quirks(believes_read_only_hints=True, unbarred_tools="sandboxed commands"),
    ),
    _preset(
        "gemini",
        "Gemini CLI",
        "gemini --acp",
        npm="@google/gemini-cli",
        login="run gemini once, or set GEMINI_API_KEY",
        forward_env=["GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_GEMINI_*", "GOOGLE_GENAI_*", *_GOOGLE],
        can_ask=True,
        asking_modes=["default", "plan"],
        reports_as="gemini-cli",
        quirks=Quirks(
            images_need_plain_text=True, read_barrier="gemini", unbarred_tools="`grep -r`"
        ),
    ),
    _preset(
        "pi",
        "Pi",
        "pi-acp",
        aliases=["pi-acp"],
        install="npm install -g pi-acp @earendil-works/pi-coding-agent",
        login="run pi and type /login",
        forward_env=["PI_*", *_PROVIDERS],
        can_ask=True,
        ask_addon="pi",
        reports_as="pi-acp",
        quirks=Quirks(banner_at=["_meta", "piAcp", "startupInfo"], process_per_conversation=True),
    ),
    _preset(
        "kimi",
        "Kimi Code",
        "kimi acp",
        npm="@moonshot-ai/kimi-code",
        aliases=["kimi_code"],
        login="kimi acp --login",
        forward_env=["KIMI_*", "MOONSHOT_*"],
        can_ask=True,
        asking_modes=["default"],
        reports_as="Kimi Code CLI",
        quirks=Quirks(arguments_as_text=True, fork_needs_stop=True, unbarred_tools="searches"),
    ),
    _preset(
        "codebuddy",
        "CodeBuddy",
        "codebuddy --acp",
        npm="@tencent-ai/codebuddy-code",
        login="%acp login, or set CODEBUDDY_API_KEY",
        forward_env=["CODEBUDDY_*", *_TELEMETRY],
        can_ask=True,
        asking_modes=["default", "plan", "dontAsk"],
        quirks=Quirks(read_barrier="codebuddy"),
    ),
    _preset(
        "hermes",
        "Hermes",
        "hermes acp",
        fallbacks=[["hermes-acp"]],
        install="uv tool install 'hermes-agent[acp,mcp]'",
        login="hermes acp --setup",
        forward_env=["HERMES_*", "NOUS_*", *_PROVIDERS],
        can_ask=True,
        ask_addon="hermes",
        asking_modes=["default"],
    ),
    _preset(
        "cursor",
        "Cursor",
        "cursor-agent acp",
        fallbacks=[["agent", "acp"]],
        aliases=["cursor_cli"],
        install="see https://cursor.com/cli",
        login="cursor-agent login, or set CURSOR_API_KEY",
        forward_env=["CURSOR_*"],
    ),
    _preset(
        "grok",
        "Grok Build",
        "grok agent --no-leader stdio",
        npm="@xai-official/grok",
        aliases=["grok-build"],
        login="grok login, or set XAI_API_KEY",
        forward_env=["GROK_*", "XAI_*"],
    ),
    _preset(
        "copilot",
        "GitHub Copilot",
        "copilot --acp --stdio",
        npm="@github/copilot",
        aliases=["github-copilot-cli"],
        login="copilot login, or set COPILOT_GITHUB_TOKEN",
        forward_env=["COPILOT_*", "GH_HOST"],
    ),
    _preset(
        "goose",
        "goose",
        "goose acp",
        install="see https://github.com/block/goose",
        login="goose configure",
        forward_env=["GOOSE_*", *_PROVIDERS],
    ),
    _preset(
        "kilo",
        "Kilo",
        "kilo acp",
        install="see https://kilo.ai/cli",
        login="kilo auth login",
        forward_env=["KILO_*", *_PROVIDERS],
    ),
    _preset(
        "kiro",
        "Kiro",
        "kiro-cli acp",
        install="see https://kiro.dev/cli",
        login="kiro-cli login",
        forward_env=["KIRO_*", *_AWS],
    ),
    _preset(
        "vibe",
        "Mistral Vibe",
        "vibe-acp",
        aliases=["mistral-vibe"],
        install="uv tool install mistral-vibe",
        login="vibe --setup, or set MISTRAL_API_KEY",
        forward_env=["VIBE_*", "MISTRAL_*"],
    ),
    _preset(
        "demo",
        "Demo",
        # -P keeps a ``jupyter_acp`` folder in the project from being run in our place.
        "python -P -m jupyter_acp.demo",
        forward_env=["PYTHONPATH"],
        can_ask=True,
    ),
]
PRESETS = {spec.id: spec for spec in _ALL}


def fold(name: str) -> str:
    """The form in which names are compared: ``Claude Code`` is ``claude_code``."""
    return name.strip().casefold().replace("_", "-").replace(" ", "-")


def quirks_of(spec: AgentSpec, reported_name: str) -> Quirks:
    """Those of its preset, or else of the preset whose agent it says that it is."""
    same = (each for each in _ALL if each.reports_as == reported_name)
    return (spec if spec.preset else next(same, spec)).quirks


def preset_named(name: str) -> AgentSpec | None:
    return next((s for s in _ALL if fold(name) in map(fold, [s.id, *s.aliases])), None)
