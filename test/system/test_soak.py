"""A long run on DPDK ports. ROCEMU_SOAK_SECONDS=600 makes it ten minutes."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import RING, total
from wall import PATIENT

SECONDS = float(os.environ.get("ROCEMU_SOAK_SECONDS", 6))


def resident_bytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


@pytest.mark.unsanitized
@pytest.mark.timeout(SECONDS + 300)
def test_memory_stays_flat_and_every_buffer_returns(rocemu, tmp_path):
    words = ["bench", "all_reduce", "--ranks", 8, "--ports", 2, "--qps", 4, "-b", 30_000_001]
    words += ["-n", 10**9, "--testbed", RING, *PATIENT, "--out", "soak.db"]
    command = rocemu.command(*words, "--json", "--tables", "summary,qpairs,drops")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process:
        time.sleep(SECONDS / 2)
        halfway = resident_bytes(process.pid)
        time.sleep(SECONDS / 2)
        at_the_end = resident_bytes(process.pid)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    tables = json.loads(out)["tables"]
    print(f"{halfway} then {at_the_end} bytes, {total(tables['qpairs'], 'frames_rx')} frames")
    assert process.returncode == 130, err
    # The rings of records, of 16 MiB, are touched as they are first used.
    assert at_the_end - halfway < (20 << 20 if SECONDS < 60 else 1 << 20)
    assert total(tables["qpairs"], "frames_tx") == total(tables["qpairs"], "frames_rx") > 0
    assert not tables["drops"]
    assert "internal error" not in err
