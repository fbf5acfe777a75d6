"""Runs the real binary, as a user would."""

import itertools
import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("ROCEMU", ROOT / "build/app/rocemu"))
SHARED = ROOT.parent / "shared"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces need root")

RING = {
    "format": 1,
    "ports": [{"location": "1", "device": "ring:a"}, {"location": "2", "device": "ring:a"}],
}


def fabric(nic=None, **settings):
    """A testbed for the built-in fabric."""
    return {"format": 1, "fabric": settings, "nic": nic or {}}


def total(rows, column):
    return sum(row[column] for row in rows)


class Rocemu:
    def __init__(self, directory):
        self.directory = directory
        self.numbers = itertools.count()

    def command(self, *words):
        """The command line. A dict among the words is saved as a JSON file, and named."""
        line = [str(BINARY)]
        for word in words:
            if isinstance(word, dict):
                path = self.directory / f"input-{next(self.numbers)}.json"
                path.write_text(json.dumps(word))
                line.append(str(path))
            else:
                line.append(str(word))
        return line

    def __call__(self, *words, status=0, timeout=120):
        done = subprocess.run(
            self.command(*words),
            capture_output=True,
            text=True,
            timeout=timeout,
            cwd=self.directory,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def tables(self, names, *words, **options):
        return self.json(*words, "--tables", names, **options)["tables"]

    def config(self, *bench_words):
        """The OTG config that `bench` builds, for a test to change."""
        return json.loads(self("bench", *bench_words, "--print-config").stdout)
