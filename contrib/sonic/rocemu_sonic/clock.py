"""Sleeps that last for their time on the testbed's virtual clock."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from .server import Server, ServerError

POLL_S = 0.02
LONGEST_ADVANCE_NS = 3600 * 10**9

wall_sleep = time.sleep


def advance(server: Server, seconds: float) -> None:
    clock = server.call("GET", "/rocemu/clock")
    if "time_ns" not in clock:
        return  # with no ports, nothing can happen however long the wait
    end = int(clock["time_ns"]) + round(seconds * 1e9)
    while (start := int(clock["time_ns"])) < end:
        step = {"duration_ns": min(end - start, LONGEST_ADVANCE_NS)}
        clock = server.call("POST", "/rocemu/clock/advance", step)
        while clock["advancing"]:
            wall_sleep(POLL_S)
            clock = server.call("GET", "/rocemu/clock")
        # An advance ends early if another thread's sleep replaces it, so only ask for progress.
        if int(clock.get("time_ns", 0)) <= start:
            raise ServerError(
                "the testbed's clock has stopped, or another client has loaded a config: "
                "see the server's log"
            )


def sleep_by_testbed(server: Server, tests: Path) -> Callable[[float], None]:
    """A time.sleep() that is virtual for the code under `tests`. Libraries keep the real one."""

    def sleep(seconds: float) -> None:
        caller = Path(sys._getframe(1).f_code.co_filename).absolute()
        if seconds > 0 and caller.is_relative_to(tests) and "site-packages" not in caller.parts:
            advance(server, seconds)
        else:
            wall_sleep(seconds)

    return sleep
