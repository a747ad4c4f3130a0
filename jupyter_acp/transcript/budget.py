"""A cap on what a session may spend, in money or in tokens."""

import re
from dataclasses import dataclass

from ..errors import UsageError

_BUDGET = re.compile(r"\$?(\d+\.?\d*|\.\d+)\s*([km]?)\s*(tokens?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Budget:
    amount: float
    in_tokens: bool

    @classmethod
    def parse(cls, text: str | float) -> "Budget":
        match = _BUDGET.fullmatch(str(text).strip().replace("_", ""))
        if not match or not float(match[1]) or (match[0][0] == "$" and (match[2] or match[3])):
            raise UsageError(
                f"{text!r} is not a budget. Give a cost, such as 2.50, or a number of tokens, "
                "such as 200k or 5000tokens."
            )
        scale = {"": 1, "k": 1e3, "m": 1e6}[match[2].lower()]
        return cls(float(match[1]) * scale, bool(match[2] or match[3]))

    def spent(self, cost: float | None, tokens: float) -> float:
        return tokens if self.in_tokens else cost or 0

    def format(self, amount: float, currency: str = "") -> str:
        return f"{amount:,.0f} tokens" if self.in_tokens else f"{amount:.2f} {currency}".strip()
