"""All that can be asked of the host. A docstring here is the command's entry in OpenAPI.

A GET route needs only the right to read, so what it answers has secrets masked.
"""
# ruff: noqa: F403

from .agents import *
from .base import *
from .sessions import *
from .tools import *
from .turns import *
from .viewing import *
