"""The time that records are stamped with."""

import time


class Clock:
    """The system's time, except that it runs on steadily when that is set back."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Agree with the system again. Only for when nothing is being timed."""
        self._offset = time.time() - time.monotonic()

    def now(self) -> float:
        # A jump ahead is followed, since that is also how a machine's sleep looks.
        steady = time.monotonic()
        self._offset = max(self._offset, time.time() - steady)
        return steady + self._offset
