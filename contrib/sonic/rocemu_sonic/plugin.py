"""The options, and what is put in place before sonic-mgmt's own modules are imported."""

import argparse
import functools
import sys
import time
import types
from collections.abc import Callable

import pytest

from . import fixtures
from .clock import sleep_by_testbed
from .server import Server, ServerError
from .statistics import StatViewAssistant
from .switch import PRIORITIES, Switch
from .tester import Tester

SPEEDS_GBPS = (10, 25, 40, 50, 100, 200, 400, 800)  # those that sonic-mgmt has names for
MAX_PORTS = 64
SWITCH_DEFAULTS = {"ports": 4, "speed": 10, "lossless": [3, 4]}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rocemu", "rocemu as the tester of sonic-mgmt")
    group.addoption("--rocemu", metavar="URL", help="the HTTP address of `rocemu serve`")
    group.addoption(
        "--rocemu-switch", action="store_true", help="test the built-in switch, with no inventory"
    )
    group.addoption(
        "--rocemu-ports", type=int, metavar="N", help="how many ports the built-in switch has (4)"
    )
    group.addoption(
        "--rocemu-speed", type=int, choices=SPEEDS_GBPS, help="the speed of its ports in Gb/s (10)"
    )
    group.addoption(
        "--rocemu-lossless",
        type=priority_list,
        metavar="P,Q",
        help="the priorities that the tests expect to be lossless (3,4)",
    )


def priority_list(text: str) -> list[int]:
    words = {word.strip() for word in text.split(",")}
    if not words <= set(map(str, PRIORITIES)):
        raise argparse.ArgumentTypeError(
            f"must be priorities from 0 to 7 with commas between, not {text!r}"
        )
    return sorted(map(int, words))


def provide(
    patch: pytest.MonkeyPatch, module_name: str, name: str, value: Callable[..., object]
) -> None:
    module = types.ModuleType(module_name)
    setattr(module, name, value)
    patch.setitem(sys.modules, module_name, module)


def add_switch(config: pytest.Config, server: Server) -> Switch:
    options = config.known_args_namespace
    for name, default in SWITCH_DEFAULTS.items():
        if getattr(options, f"rocemu_{name}") is None:
            setattr(options, f"rocemu_{name}", default)
    if not 2 <= options.rocemu_ports <= MAX_PORTS:
        raise pytest.UsageError(
            f"--rocemu-ports: must be from 2 to {MAX_PORTS}, not {options.rocemu_ports}"
        )
    switch = Switch(server, options.rocemu_ports, options.rocemu_speed, options.rocemu_lossless)
    # sonic-mgmt's conftest.py files would log in to the switches of an Ansible inventory.
    options.noconftest = True
    config.stash[fixtures.SWITCH] = switch
    config.pluginmanager.register(fixtures)
    return switch


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    options = early_config.known_args_namespace
    for name in SWITCH_DEFAULTS:
        if getattr(options, f"rocemu_{name}") is not None and not options.rocemu_switch:
            raise pytest.UsageError(f"--rocemu-{name}: needs --rocemu-switch")
    if not options.rocemu:
        if options.rocemu_switch:
            raise pytest.UsageError("--rocemu-switch: needs --rocemu=URL")
        return
    try:
        server = Server(options.rocemu)
        is_virtual = server.call("GET", "/rocemu/clock")["is_virtual"]
        switch = add_switch(early_config, server) if options.rocemu_switch else None
    except ServerError as error:
        raise pytest.UsageError(f"--rocemu: {error}") from None

    patch = pytest.MonkeyPatch()
    early_config.add_cleanup(patch.undo)
    # snappi.api(ext="ixnetwork") looks for the first of these.
    provide(patch, "snappi_ixnetwork.snappi_api", "Api", functools.partial(Tester, server, switch))
    provide(
        patch,
        "ixnetwork_restpy.assistants.statistics.statviewassistant",
        "StatViewAssistant",
        StatViewAssistant,
    )
    if is_virtual:
        patch.setattr(time, "sleep", sleep_by_testbed(server, early_config.rootpath))
