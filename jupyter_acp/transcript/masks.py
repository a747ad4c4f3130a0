"""What stands in for a secret."""

from ..errors import LogError

#: In a view.
MASK = "••••••"
#: In true text, where a stored mask could not be turned back into its value.
LOST = f"{MASK}⟨masked⟩"


def as_result(text: str, turn: int, session: str) -> str:
    """A mask is never given out in place of what an agent really said."""
    if LOST in text:
        raise LogError(
            f"Turn {turn} of {session} had a secret in it, which is stored masked, so its true "
            "text is not known. Send the prompt again or, unless the turn was replayed, start the "
            "session with the variables that it had then. To see it masked, display or export it."
        )
    return text


def adds_mask(old: str, new: str) -> bool:
    """Whether writing `new` in place of `old` would put a mask where a secret should be."""
    return new.count(MASK) > old.count(MASK)
