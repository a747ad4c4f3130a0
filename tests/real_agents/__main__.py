import argparse

from tests.real_agents import AGENTS, CACHE

parser = argparse.ArgumentParser(
    prog="python -m tests.real_agents", description=f"Install pinned agents into {CACHE}."
)
parser.add_argument("action", choices=["install"])
parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(AGENTS)}")
names = parser.parse_args().names or list(AGENTS)
if unknown := [name for name in names if name not in AGENTS]:
    parser.error(f"no agent named {', '.join(unknown)}; choose from {', '.join(AGENTS)}")
for name in names:
    AGENTS[name].install()
    print(f"{name}: {CACHE / name}")
