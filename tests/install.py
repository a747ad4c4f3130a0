"""Installs what the tests need beyond this environment: `python -m tests.install`."""

import os
import subprocess
import sys

import pytest

from tests.real_agents import AGENTS, CACHE

NODE_MODULES = CACHE / "tools/node_modules"
NODE_BIN = CACHE / "node/node_modules/.bin"
#: Put in front of a kernel's path, this folder makes it an ipykernel 6.
IPYKERNEL_6 = CACHE / "ipykernel6"
_NPM = ("@agentclientprotocol/sdk@2.14.0", "axe-core@4", "acpx", "configurable-http-proxy")


def require(present, what, how="python -m tests.install"):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing: {how}")


def main():
    for agent in AGENTS.values():
        agent.install()
    npm = ["npm", "install", "--prefix", NODE_MODULES.parent, "--no-audit", "--no-fund", *_NPM]
    subprocess.run(npm, check=True)
    uv = [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable]
    subprocess.run(
        [*uv, "--target", IPYKERNEL_6, "--no-deps", "ipykernel<7", "nest-asyncio"], check=True
    )


if __name__ == "__main__":
    main()
