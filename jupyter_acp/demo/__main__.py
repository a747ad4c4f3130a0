import asyncio

from .. import stdio
from .agent import Agent

asyncio.run(stdio.serve(Agent().peer))
