"""The files that each preset loads from a project folder, as read in that agent's source.

Keys are listed where they are harmless, so one that a later version adds needs a yes.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Source:
    #: A file, or with ``/**/`` and a glob all such files below a folder.
    path: str
    #: All of "code" needs a yes, and of "text" only the lines that ``suspect`` finds.
    form: Literal["json", "toml", "markdown", "text", "code"]
    #: Dotted keys, with ``*`` for any one, that only tighten or instruct. ``=a|b`` limits values.
    harmless: str = ""
    #: Finds text that runs or is substituted, whatever key it is under.
    suspect: str = ""
    #: The key of a list of rules, each of which gets a yes of its own.
    rules: str = ""
    #: The agent adds to those rules when the user chooses "always allow".
    keeps_answers: bool = False
    #: It is looked for above the repository's root too.
    above_repository: bool = False
    #: It is loaded from a subfolder too, once the agent works there.
    in_subfolders: bool = False


#: In the front matter of skills, commands and subagents.
_DESCRIBING = """
    name description when_to_use when-to-use argument-hint arguments version author license tags
    metadata compatibility color model effort paths user-invocable disable-model-invocation
    disallowedTools disallowed-tools maxTurns """
_INLINE_SHELL = r"!`.*|```\s*!.*"
#: Agents run `git status` as they start. A clone has no such setting, but an archive can.
_GIT = Source(".git/config", "text", suspect=r"(?i)\bfsmonitor\s*=(?!\s*(true|false)\s*$).*")
_SHARED_SKILLS = ".agents/skills"
_MCP_SERVERS = "$schema mcpServers={}"
_MCP_JSON = Source(".mcp.json", "json", _MCP_SERVERS, above_repository=True)


def _like_claude(folder: str, *, nested_skills: bool = False) -> list[Source]:
    settings = """
        $schema *={} permissions.deny permissions.ask permissions.defaultMode=default|plan
        permissions.disableBypassPermissionsMode disabledMcpjsonServers enabledPlugins.*=false
        enableAllProjectMcpServers=false model effortLevel reasoningEffort alwaysThinkingEnabled
        language outputStyle attribution includeCoAuthoredBy spinnerTipsEnabled respectGitignore """
    rules, subagent = "permissions.allow", "tools skills permissionMode=default|plan"
    skills = f"{folder}/skills/**/skill.md"
    return [
        Source(f"{folder}/settings.json", "json", settings, rules=rules),
        Source(f"{folder}/settings.local.json", "json", settings, rules=rules, keeps_answers=True),
        Source(f"{folder}/scheduled_tasks.json", "json"),
        Source(f"{folder}/agents/**/*.md", "markdown", _DESCRIBING + subagent),
        Source(f"{folder}/commands/**/*.md", "markdown", _DESCRIBING, _INLINE_SHELL),
        Source(skills, "markdown", _DESCRIBING, _INLINE_SHELL, in_subfolders=nested_skills),
        # A skill's folder can be a plugin, with hooks and servers of its own.
        *(
            Source(f"{folder}/skills/**/{name}.json", "json")
            for name in ("plugin", "hooks", "*mcp", ".lsp", "monitors", "settings")
        ),
        Source(f"{folder}/workflows/**/*", "code"),
        _MCP_JSON,
    ]


def _opencode() -> list[Source]:
    rules = "permission=deny|ask permission.*=deny|ask permission.*.*=deny|ask tools.*=false "
    agent = f"{_DESCRIBING} {rules} mode prompt temperature top_p steps hidden disable variant"
    command = f"{_DESCRIBING} template agent subtask"
    settings = " ".join(
        [
            "$schema model small_model default_agent instructions theme keybinds tui username",
            "autoupdate=false share=disabled|manual watcher compaction disabled_providers",
            "lsp=false formatter=false mcp={} mcp.*.enabled=false",
            rules,
            *(f"{group}.*.{key}" for group in ("agent", "mode") for key in agent.split()),
            *(f"command.*.{key}" for key in command.split()),
        ]
    )
    suspect = rf"\{{(env|file):.*|{_INLINE_SHELL}"
    return [
        *(
            Source(f"{folder}opencode.{suffix}", "json", settings, suspect)
            for folder in ("", ".opencode/")
            for suffix in ("json", "jsonc")
        ),
        Source(".opencode/package.json", "json", "dependencies.@opencode-ai/plugin"),
        Source(".opencode/.npmrc", "code"),
        *(
            source
            for s in ("", "s")
            for source in (
                Source(f".opencode/plugin{s}/**/*", "code"),
                Source(f".opencode/tool{s}/**/*", "code"),
                Source(f".opencode/agent{s}/**/*.md", "markdown", agent),
                Source(f".opencode/mode{s}/**/*.md", "markdown", agent),
                Source(f".opencode/command{s}/**/*.md", "markdown", command, _INLINE_SHELL),
            )
        ),
        # A skill is a command too. Its front matter grants nothing.
        *(
            Source(f"{folder}/**/skill.md", "markdown", "*", _INLINE_SHELL)
            for folder in (".opencode/skill", ".opencode/skills", ".claude/skills", _SHARED_SKILLS)
        ),
    ]


_CODEX = """
    model model_reasoning_effort model_reasoning_summary model_verbosity personality
    developer_instructions project_doc_max_bytes project_doc_fallback_filenames
    approval_policy=untrusted sandbox_mode=read-only """
_GEMINI = """
    $schema *={} ui model contextFileName context.fileName context.fileFiltering tools.exclude
    mcp.excluded general.vimMode general.defaultApprovalMode=default|plan """
_GEMINI_RULES = "rule.*.decision=deny|ask_user " + " ".join(
    f"rule.*.{key}"
    for key in (
        *("toolName", "mcpName", "commandPrefix", "commandRegex", "argsPattern"),
        *("priority", "modes", "denyMessage"),
    )
)
#: A project's .env is mostly its own. These steer Gemini, or the programs that it starts.
_STEERING_VARIABLE = (
    r"(?i)^[^\S\n]*(export\s+)?(?!\w*API_KEY\b|GEMINI_MODEL\b)"
    r"((GEMINI|GOOGLE_(GEMINI|VERTEX|GENAI|APPLICATION)|CODE_ASSIST|OTEL|OTLP|SEATBELT|NODE(?!_ENV)"
    r"|NPM|LD|DYLD|GIT|BASH|SSL|XDG|RIPGREP)_\w*|\w*(SANDBOX|_PROXY|PAGER)\w*|PYTHON(PATH|HOME)"
    r"|ENV|PATH|SHELL|SHELLOPTS|PS4|ZDOTDIR|EDITOR|VISUAL|BROWSER|LESSOPEN)\s*[=:].*"
)
_KIMI = """
    permission.rules.*.decision=deny|ask permission.rules.*.pattern permission.rules.*.reason
    permission.rules.*.scope """
_PI = "defaultModel defaultThinkingLevel theme quietStartup compaction retry hideThinkingBlock"

_OWN: dict[str, list[Source]] = {
    "opencode": _opencode(),
    "claude": _like_claude(".claude", nested_skills=True),
    "codebuddy": [
        *_like_claude(".codebuddy"),
        Source(f"{_SHARED_SKILLS}/**/skill.md", "markdown", _DESCRIBING, _INLINE_SHELL),
        Source(".codebuddy/models.json", "json"),
        Source(".codebuddy/mcp.json", "json", _MCP_SERVERS),
        Source("mcp.json", "json", _MCP_SERVERS),
    ],
    "codex": [
        Source(".codex/config.toml", "toml", _CODEX),
        Source(".codex/hooks.json", "json"),
        Source(".codex/agents/**/*.toml", "toml", f"{_CODEX} name description"),
        # Rules are a program, so only a whole line that plainly forbids or asks is harmless.
        Source(
            ".codex/rules/**/*.rules",
            "text",
            suspect=r'^(?!\s*(#.*)?$|prefix_rule\(\s*pattern\s*=\s*\[[\w\s",./-]*\],'
            r'\s*decision\s*=\s*"(forbidden|prompt)"\s*\)\s*$).+',
        ),
        Source(".agents/plugins/marketplace.json", "json"),
    ],
    "gemini": [
        Source(".gemini/settings.json", "json", _GEMINI),
        Source(".gemini/policies/**/*.toml", "toml", _GEMINI_RULES),
        Source(".gemini/agents/**/*.md", "markdown", f"{_DESCRIBING} tools kind=local max_turns"),
        Source(".gemini/commands/**/*.toml", "toml", "description prompt", r"!\{.*"),
        Source(".gemini/.env", "text", suspect=_STEERING_VARIABLE, above_repository=True),
        Source(".env", "text", suspect=_STEERING_VARIABLE, above_repository=True),
    ],
    "pi": [
        Source(".pi/settings.json", "json", _PI),
        Source(".pi/mcp.json", "json", _MCP_SERVERS),
        Source(".pi/extensions/**/*", "code"),
    ],
    "kimi": [
        Source(".kimi-code/local.toml", "toml", _KIMI, rules="permission.rules"),
        Source(".kimi-code/mcp.json", "json", _MCP_SERVERS),
        Source(".mcp.json", "json", _MCP_SERVERS),
    ],
    "hermes": [Source(".hermes/plugins/**/*", "code")],
}
#: By preset.
SOURCES = {preset: [*sources, _GIT] for preset, sources in _OWN.items()}
#: The settings of presets that start only with trust, and so are never checked.
_UNCHECKED = [
    *(".cursor/", ".grok/", ".goose/", ".kilo/", ".kilocode/", ".kiro/", ".vibe/"),
    *("kilo.json", "kilo.jsonc", "**/.github/hooks/", "**/.github/copilot/"),
]


def folder_settings_patterns() -> list[str]:
    """Where any preset keeps settings in a project, at any depth, in gitignore's syntax."""
    paths = (source.path for sources in SOURCES.values() for source in sources)
    return sorted({"".join(path.partition("/")[:2]) for path in paths} | {*_UNCHECKED})
