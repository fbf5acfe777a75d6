#!/usr/bin/env python3
"""A --dut-command and a --link-command of `rocemu qualify`, for a switch that runs SONiC."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable

Hashes = dict[str, dict[str, str]]

IDENTITY = {
    "HwSKU": "model",
    "Platform": "platform",
    "ASIC": "asic",
    "Serial Number": "serial",
    "SONiC Software Version": "version",
}

# The rest of CONFIG_DB holds passwords and keys, which do not belong in a report.
SHARED_TABLES = {
    "BUFFER_POOL",
    "BUFFER_PROFILE",
    "CABLE_LENGTH",
    "DEFAULT_LOSSLESS_BUFFER_PARAMETER",
    "DSCP_TO_TC_MAP",
    "LOSSLESS_TRAFFIC_PATTERN",
    "MAP_PFC_PRIORITY_TO_QUEUE",
    "SCHEDULER",
    "SWITCH_TRIMMING",
    "TC_TO_PRIORITY_GROUP_MAP",
    "TC_TO_QUEUE_MAP",
    "WRED_PROFILE",
}
PORT_TABLES = {"BUFFER_PG", "BUFFER_QUEUE", "PFC_WD", "PORT", "PORT_QOS_MAP", "QUEUE"}

# The tester counts 802.3x pauses with those of PFC.
PAUSE_KINDS = ["PAUSE", *(f"PFC_{priority}" for priority in range(8))]
PORT_COUNTERS = {
    "drops": ["SAI_PORT_STAT_IF_IN_DISCARDS", "SAI_PORT_STAT_IF_OUT_DISCARDS"],
    "pause_frames_tx": [f"SAI_PORT_STAT_{kind}_TX_PKTS" for kind in PAUSE_KINDS],
    "pause_frames_rx": [f"SAI_PORT_STAT_{kind}_RX_PKTS" for kind in PAUSE_KINDS],
    "rx_errors": ["SAI_PORT_STAT_IF_IN_ERRORS"],
}
QUEUE_COUNTERS = {
    "ecn_marks": ["SAI_QUEUE_STAT_WRED_ECN_MARKED_PACKETS"],
    "watchdog_storms": ["PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED"],
}


class Switch:
    def __init__(self, login: list[str]) -> None:
        self.login = login

    def run(self, *words: str) -> str:
        """ssh hands its last argument to a shell on the switch, so the words are quoted."""
        command = shlex.join(words)
        try:
            done = subprocess.run(
                [*self.login, command], stdout=subprocess.PIPE, encoding="utf-8", errors="replace"
            )
        except OSError as error:
            sys.exit(f"--login: {error}")
        if done.returncode:
            sys.exit(f"{command}: exited with status {done.returncode}")
        return done.stdout

    def dump(self, database: str) -> Hashes:
        text = self.run("sonic-db-dump", "-n", database, "-y")
        try:
            keys = json.loads(text)
            return {key: entry["value"] for key, entry in keys.items() if entry["type"] == "hash"}
        except json.JSONDecodeError as error:
            sys.exit(f"the dump of {database} is not JSON: {error}")
        except (AttributeError, KeyError, TypeError):
            sys.exit(f"the dump of {database} does not give a type and a value for each key")


def identity(version: str, config: Hashes) -> dict[str, str]:
    parts = (line.partition(":") for line in version.splitlines())
    facts = {name.strip().casefold(): value.strip() for name, _, value in parts}
    facts["hostname"] = config.get("DEVICE_METADATA|localhost", {}).get("hostname", "")
    names = {"hostname": "hostname"} | IDENTITY
    found = {ours: facts.get(name.casefold(), "") for name, ours in names.items()}
    return {name: value for name, value in found.items() if value not in ("", "N/A")}


def configuration(config: Hashes, ports: list[str]) -> Hashes:
    def is_wanted(key: str) -> bool:
        table, _, rest = key.partition("|")
        owners = {*rest.partition("|")[0].split(",")}
        return table in SHARED_TABLES or (
            table in PORT_TABLES and bool(owners & {*ports, "GLOBAL", "global"})
        )

    return {key: config[key] for key in sorted(config) if is_wanted(key)}


def add_up(database: Hashes, objects: Iterable[str], sums: dict[str, list[str]]) -> dict[str, int]:
    """A counter that the ASIC lacks, or that is not polled, is left out and not given as 0."""
    hashes = [database.get(f"COUNTERS:{oid}", {}) for oid in objects]
    totals = {}
    for name, fields in sums.items():
        values = [stats.get(field, "") for stats in hashes for field in fields]
        if counts := [int(value) for value in values if value.isdecimal()]:
            totals[name] = sum(counts)
    return totals


def counters(database: Hashes, ports: list[str]) -> dict[str, int]:
    port_ids = database.get("COUNTERS_PORT_NAME_MAP", {})
    if unknown := [port for port in ports if port not in port_ids]:
        sys.exit(f"COUNTERS_DB has no port {', '.join(unknown)}")
    queue_ids = [
        oid
        for queue, oid in database.get("COUNTERS_QUEUE_NAME_MAP", {}).items()
        if queue.partition(":")[0] in ports
    ]
    of_ports = add_up(database, (port_ids[port] for port in ports), PORT_COUNTERS)
    return of_ports | add_up(database, queue_ids, QUEUE_COUNTERS)


def report(switch: Switch, ports: list[str], wait: float) -> None:
    if os.environ.get("ROCEMU_PHASE") == "after":
        time.sleep(wait)
    config = switch.dump("CONFIG_DB")
    reading = {
        "identity": identity(switch.run("show", "version"), config),
        "configuration": configuration(config, ports),
        "counters": counters(switch.dump("COUNTERS_DB"), ports),
    }
    print(json.dumps(reading, indent=1))


def set_link(switch: Switch, port: str, state: str, wait: float) -> None:
    """Returns when the link has that state. rocemu's time limit ends a wait that is in vain."""
    switch.run("sudo", "config", "interface", "startup" if state == "up" else "shutdown", port)
    query = ("sonic-db-cli", "APPL_DB", "hget", f"PORT_TABLE:{port}", "oper_status")
    while switch.run(*query).strip() != state:
        time.sleep(0.5)
    if state == "up":
        time.sleep(wait)


def seconds(text: str) -> float:
    if not 0 <= float(text) <= 3600:
        raise argparse.ArgumentTypeError("must be from 0 to 3600")
    return float(text)


def command_words(text: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    if not words:
        raise argparse.ArgumentTypeError("the command is empty")
    return words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--login",
        required=True,
        type=command_words,
        help='reach the switch by putting these words before each command, as in "ssh admin@leaf1"',
    )
    parser.add_argument(
        "--wait",
        type=seconds,
        default=11,
        help="wait this many seconds for SONiC to poll its counters after a test, or to route over "
        "a link that has come back (default: %(default)s)",
    )
    jobs = parser.add_subparsers(dest="job", required=True)
    reading = jobs.add_parser("report", help="print the identity, configuration and counters")
    reading.add_argument("ports", nargs="+", help="the ports that are cabled to the tester")
    link = jobs.add_parser("link", help="set a link down or up")
    link.add_argument("port", help="the port of a link between switches, such as Ethernet64")
    link.add_argument("state", choices=["down", "up"], help="rocemu adds this argument itself")
    options = parser.parse_args()
    if options.job == "report":
        report(Switch(options.login), list(dict.fromkeys(options.ports)), options.wait)
    else:
        set_link(Switch(options.login), options.port, options.state, options.wait)


if __name__ == "__main__":
    main()
