"""A guest of test/pci-guest, which runs a test's commands through a shared directory."""

import contextlib
import itertools
import json
import shlex
import subprocess

import pytest

from harness import BINARY, ROOT, Rocemu
from wall import Background, wait_until

SCRIPT = ROOT / "test/pci-guest"
NICS = ("0000:01:00.0", "0000:02:00.0")
PATIENCE = 240  # the processor is emulated
AGENT = """
cd "$OUT"
exec 3<> <(:)
for ((job = 0; ; job++)); do
    until [ -e $job.sh ]; do read -r -t 0.05 -u 3; done
    { bash $job.sh >$job.out 2>$job.err; echo $? >$job.status; } &
done
"""


class Job:
    def __init__(self, guest, script):
        self.guest = guest
        self.stem = guest.directory / str(next(guest.jobs))
        draft = self.stem.with_suffix(".draft")
        draft.write_text(f"echo $$ >{self.stem.name}.pid\n{script}\n")
        draft.rename(self.stem.with_suffix(".sh"))

    def read(self, suffix):
        assert self.guest.machine.process.poll() is None, self.guest.machine.stderr
        path = self.stem.with_suffix(suffix)
        return path.read_text() if path.exists() else ""

    @property
    def stderr(self):
        return self.read(".err")

    def wait_for(self, text, stream=".err"):
        wait_until(lambda: text in self.read(stream) or self.read(".status"), PATIENCE)
        assert text in self.read(stream), self.stderr

    def output(self, status=0):
        ended = int(wait_until(lambda: self.read(".status"), PATIENCE))
        assert ended == status, self.stderr
        assert "internal error" not in self.stderr
        return self.read(".out")

    def result(self, status=0):
        return json.loads(self.output(status))

    def terminate(self):
        self.guest.shell(f"kill {self.read('.pid').strip()} || true")


class Guest:
    def __init__(self, machine, directory):
        self.machine = machine
        self.directory = directory
        self.host = Rocemu(directory)
        self.jobs = itertools.count()
        self.started = []

    def shell(self, script):
        return Job(self, f"set -e; {script}").output()

    def start(self, *words, environment=""):
        """Start rocemu. Its files are in the shared directory, which has another path there."""
        line = [word.removeprefix(f"{self.directory}/") for word in self.host.command(*words)]
        self.started.append(Job(self, f"{environment} exec {shlex.join(line)}"))
        return self.started[-1]

    def cable(self, way):
        self.shell(f"cable {way}")

    def tidy(self):
        """So that a test that fails leaves the NICs to the next."""
        for job in self.started:
            if not job.read(".status"):
                job.terminate()
                wait_until(lambda job=job: job.read(".status"), PATIENCE)
        self.started.clear()
        self.cable("in")


@contextlib.contextmanager
def booted(directory, *options):
    built = subprocess.run([SCRIPT, "-b"], capture_output=True, text=True, check=False)
    if built.returncode:
        pytest.skip(f"no guest can be had: {built.stderr.strip()}")
    command = [SCRIPT, "-t", "1800", "-o", directory, *options, AGENT]
    with Background(command, directory) as machine:
        guest = Guest(machine, directory)
        guest.shell(f"ln -s {shlex.quote(str(BINARY))} /run/bin/rocemu")
        yield guest
