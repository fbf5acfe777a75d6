"""The SONiC commands that the tests run, carried out on the built-in switch.

No shell runs them. A command is matched against the table at the end, and only `grep`, `sed` and
`jq` may follow it in a pipeline.
"""

import itertools
import json
import re
import shlex
import subprocess
from collections.abc import Callable
from typing import NoReturn

import pytest

from . import show
from .switch import BUFFER_PROFILE, WRED_PROFILE, Switch

FILTERS = ("grep", "sed", "jq")
COUNTER_GROUPS = {"counters": "port", "pfccounters": "pfc", "queuecounters": "queue"}


class CommandError(Exception):
    """The command ended with a status other than 0."""


def unsupported(what: str) -> NoReturn:
    pytest.skip(f"the built-in switch has no {what}")


def pipeline(line: str) -> list[list[str]]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = list(lexer)
    # A filter would take a redirection or `||`, and what follows it, for the names of files.
    if not words or any(word != "|" and re.fullmatch(r"[();<>|&]+", word) for word in words):
        unsupported(f"command `{line.strip()}`")
    return [list(stage) for pipe, stage in itertools.groupby(words, "|".__eq__) if not pipe]


class Cli:
    def __init__(self, switch: Switch) -> None:
        self.switch = switch
        self.files: dict[str, str] = {}  # that tests have copied to the switch
        self._portstat = show.Portstat(switch)

    def run(self, line: str) -> tuple[int, str]:
        """The exit status and the output."""
        first, *filters = pipeline(line)
        if any(words[0] not in FILTERS for words in filters):
            unsupported(f"command `{line.strip()}`")
        status, output = 0, self._run_one(" ".join(first).removeprefix("sudo "))
        for words in filters:
            done = subprocess.run(
                words, input=output, stdout=subprocess.PIPE, text=True, check=False
            )
            status, output = done.returncode, done.stdout
        return status, output

    def _run_one(self, command: str) -> str:
        for pattern, action in COMMANDS.items():
            if found := re.fullmatch(pattern, command):
                return action(self, *found.groups()) or ""
        unsupported(f"command `{command}`")

    def ports(self, names: str | None) -> list[str]:
        ports = names.split(",") if names else self.switch.ports
        if unknown := set(ports) - set(self.switch.ports):
            raise CommandError(f"the switch has no port {min(unknown)}")
        return ports

    def portstat(self, *options: str | None) -> str:
        json_before, names, json_after = options
        return self._portstat.show(self.ports(names), bool(json_before or json_after))

    def queue_drops(self, port: str, priority: str) -> str:
        """Lossless frames are dropped at ingress, and the tests look for those here too."""
        counts = self.switch.counters.read().counts
        reasons = ("buffer_full", "headroom", "watchdog")
        return str(sum(counts[port, int(priority), f"drops_{reason}"] for reason in reasons))

    def wred_profile(self, action: str, port: str, priority: str) -> str:
        ports = self.ports(port)
        if action == "hget":
            return WRED_PROFILE if self.switch.marks(port, int(priority)) else ""
        self.switch.set_marking(ports, int(priority), action == "hset")
        return "1"

    def set_curve(self, option: str, value: str) -> None:
        key = {"gmin": "kmin_bytes", "gmax": "kmax_bytes", "gdrop": "pmax"}[option]
        self.switch.change({"ecn": {key: int(value) / 100 if key == "pmax" else int(value)}})

    def queue_marking(self, priority: str, state: str | None) -> str:
        if state:
            self.switch.set_marking(self.switch.ports, int(priority), state == "on")
        on = self.switch.marks(self.switch.ports[0], int(priority))
        return f"ECN status:\nqueue {priority}: {'on' if on else 'off'}\n"

    def load(self, name: str) -> None:
        """Like SONiC's, it adds to the config. Only the watchdog's table can be loaded."""
        if name not in self.files:
            raise CommandError(f"{name}: no such file")
        tables = json.loads(self.files[name])
        entries = [entry for key, entry in tables.pop("PFC_WD", {}).items() if key != "GLOBAL"]
        if tables or any(entry != entries[0] or entry["action"] != "drop" for entry in entries):
            unsupported("way to load more than one watchdog that drops, for all ports")
        if entries:
            times = int(entries[0]["detection_time"]), int(entries[0]["restoration_time"])
            self.switch.start_watchdog(*times)

    def remove(self, name: str) -> None:
        self.files.pop(name, None)


PORT = r"(Ethernet\d+)"
PRIORITY = r"([0-7])"

COMMANDS: dict[str, Callable[..., str | None]] = {
    rf"sonic-clear ({'|'.join(COUNTER_GROUPS)})": lambda cli, name: cli.switch.counters.clear(
        COUNTER_GROUPS[name]
    ),
    r"pfcstat -c": lambda cli: cli.switch.counters.clear("pfc"),
    # No command here shows these, so there is nothing to clear.
    r"sonic-clear (?:macsec|dropcounters|queue watermark all|priority-group drop counters)": (
        lambda cli: None
    ),
    r"show pfc counters": lambda cli: show.pfc_counters(cli.switch),
    rf"show queue counters(?: {PORT})?( --json)?": lambda cli, port, as_json: show.queue_counters(
        cli.switch, cli.ports(port), bool(as_json)
    ),
    r"show pfcwd stats": lambda cli: show.watchdog_stats(cli.switch),
    rf"show interface counters detailed {PORT}": lambda cli, port: show.detailed_counters(
        cli.switch, *cli.ports(port)
    ),
    r"portstat(?: -(j)?i (\S+))?( -j)?(?: -s all)?": Cli.portstat,
    rf"sonic-db-cli COUNTERS_DB HGET COUNTERS_QUEUE_NAME_MAP {PORT}:{PRIORITY}": (
        lambda cli, port, priority: f"oid:{cli.ports(port)[0]}:{priority}"
    ),
    rf"sonic-db-cli COUNTERS_DB HGET COUNTERS:oid:{PORT}:{PRIORITY} "
    r"SAI_QUEUE_STAT_DROPPED_PACKETS": Cli.queue_drops,
    rf"sonic-db-cli CONFIG_DB (hget|hdel) QUEUE\|{PORT}\|{PRIORITY} wred_profile": Cli.wred_profile,
    rf"sonic-db-cli CONFIG_DB (hset) QUEUE\|{PORT}\|{PRIORITY} wred_profile {WRED_PROFILE}": (
        Cli.wred_profile
    ),
    r"sonic-cfggen -d --print-data": lambda cli: json.dumps(cli.switch.config_db()),
    rf"ecnconfig -p {WRED_PROFILE} -(gmin|gmax|gdrop) (\d+)": Cli.set_curve,
    rf"ecnconfig -q {PRIORITY}(?: (on|off))?": Cli.queue_marking,
    rf"mmuconfig -p {BUFFER_PROFILE} -a (-?\d)": lambda cli, log2: cli.switch.change(
        {"pfc": {"alpha": 2.0 ** int(log2)}}
    ),
    r"pfcwd start_default": lambda cli: cli.switch.start_watchdog(),
    r"pfcwd stop": lambda cli: cli.switch.stop_watchdog(),
    r"config load (\S+) -y": Cli.load,
    r"rm (\S+) -f": Cli.remove,
}
