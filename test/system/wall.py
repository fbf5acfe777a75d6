"""What wall-clock tests need: namespaces, processes in the background, and `rocemu switch`."""

import contextlib
import ctypes
import itertools
import json
import os
import signal
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

CPUS = sorted(os.sched_getaffinity(0))
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")

# A poller on a busy machine stalls for far longer than the default time-out.
PATIENT = ("--timeout", "2000ms")


def ports(*devices, **settings):
    """Testbed ports at locations "1", "2" and so on. A device may be a dict of a port's keys."""
    return [
        {"location": str(i), **settings, **(d if isinstance(d, dict) else {"device": d})}
        for i, d in enumerate(devices, 1)
    ]


def bed(*devices, **settings):
    return {"format": 1, "ports": ports(*devices, **settings)}


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


def iterations_kept(path):
    with (
        contextlib.suppress(sqlite3.Error),
        contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db,
    ):
        return db.execute("SELECT count(*) FROM iteration").fetchone()[0]
    return 0


class Background:
    """A command that is killed, if need be, when its `with` block ends."""

    def __init__(self, command, directory):
        self.directory = Path(tempfile.mkdtemp(dir=directory))
        with (self.directory / "out").open("w") as out, (self.directory / "err").open("w") as err:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, cwd=directory
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        self.process.kill()
        self.process.wait()

    @property
    def stderr(self):
        return (self.directory / "err").read_text()

    @property
    def stdout(self):
        return (self.directory / "out").read_text()

    def wait_for(self, text):
        wait_until(lambda: text in self.stderr or self.process.poll() is not None)
        assert text in self.stderr, self.stderr

    def result(self, status=0, timeout=120):
        """Wait for its end, and return what --json printed."""
        assert self.process.wait(timeout) == status, self.stderr
        assert "internal error" not in self.stderr
        return json.loads(self.stdout)

    def interrupt(self, status=0):
        self.process.send_signal(signal.SIGINT)
        return self.result(status)

    def thread(self, name):
        tasks = Path(f"/proc/{self.process.pid}/task")
        named = (t for t in tasks.iterdir() if (t / "comm").read_text().strip() == name)
        return next((int(task.name) for task in named), None)


@contextlib.contextmanager
def stalled(thread):
    """Stop one thread of a child process, as a busy machine might."""
    seize, interrupt, detach, any_thread = 0x4206, 0x4207, 17, 0x40000000
    ptrace = ctypes.CDLL(None).ptrace
    assert ptrace(seize, thread, None, None) == ptrace(interrupt, thread, None, None) == 0
    os.waitpid(thread, any_thread)
    try:
        yield
    finally:
        ptrace(detach, thread, None, None)


@contextlib.contextmanager
def soft_switch(rocemu, port_count, speed_gbps, **fabric):
    """Yields `rocemu switch`, whose interrupt() gives its results, and a testbed cabled to it."""
    with tempfile.TemporaryDirectory() as short:  # a socket's path is limited
        sockets = [f"{short}/{i}" for i in range(port_count)]
        testbed = bed(*(f"memif-server:{s}" for s in sockets), speed_gbps=speed_gbps)
        command = rocemu.command("switch", "--json", "--testbed", {**testbed, "fabric": fabric})
        with Background(command, rocemu.directory) as switch:
            switch.wait_for("forwarding")
            yield switch, bed(*(f"memif:{s}" for s in sockets))


class Namespace:
    numbers = itertools.count()

    def __init__(self):
        self.name = f"rocemu-{os.getpid()}-{next(self.numbers)}"
        self.prefix = ["ip", "netns", "exec", self.name]

    def __enter__(self):
        subprocess.run(["ip", "netns", "add", self.name], check=True)
        self.shell("ip link set lo up; echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad")
        return self

    def __exit__(self, *_):
        subprocess.run(["ip", "netns", "delete", self.name], check=True)

    def shell(self, script):
        done = subprocess.run(
            [*self.prefix, "sh", "-ec", script], capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def cable(self, near, other, far, mtu=1500):
        self.shell(
            f"ip link add {near} mtu {mtu} type veth peer {far} mtu {mtu} netns {other.name}"
        )
        self.shell(f"ip link set {near} up")
        other.shell(f"ip link set {far} up")
        wait_until(lambda: "state UP" in self.shell(f"ip link show {near}"))

    def start(self, rocemu, *words):
        return Background([*self.prefix, *rocemu.command(*words)], rocemu.directory)

    def frames_received(self, interface):
        return int(self.shell(f"cat /sys/class/net/{interface}/statistics/rx_packets"))
