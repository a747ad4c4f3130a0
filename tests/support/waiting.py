import time

import psutil


def until(probe, seconds=20, pause=time.sleep):
    """The probe's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, "The condition never held."
        pause(0.03)
    return value


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
