"""The fixtures and parameters that sonic-mgmt's conftest.py would take from an inventory."""

import logging
import re
from collections.abc import Iterator
from typing import Any

import pytest

from .hosts import HOSTNAME, Localhost, SwitchHost, SwitchHosts
from .server import Json
from .switch import TESTER_LABEL, Switch

SWITCH = pytest.StashKey[Switch]()
PRIORITY_PARAMETER = re.compile(
    r"enum_(?:one_)?dut_(all|lossless|lossy)_prio(?:_with_completeness_level)?"
)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--testbed", help="a testbed's name in variables.override.yml")


def pytest_configure(config: pytest.Config) -> None:
    """The log format of sonic-mgmt's pytest.ini has a field of its own."""
    plain = logging.getLogRecordFactory()

    def make_record(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = plain(*arguments, **options)
        record.funcNamewithModule = f"{record.module}.{record.funcName}"
        return record

    logging.setLogRecordFactory(make_record)
    config.add_cleanup(lambda: logging.setLogRecordFactory(plain))


def priorities(switch: Switch, scope: str) -> list[str]:
    used = set(switch.original["dscp_to_priority"])
    lossless = set(switch.lossless)
    chosen = {"all": used, "lossless": lossless, "lossy": used - lossless}[scope]
    return [f"{HOSTNAME}|{priority}" for priority in sorted(chosen)]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    switch = metafunc.config.stash[SWITCH]
    for name in metafunc.fixturenames:
        if found := PRIORITY_PARAMETER.fullmatch(name):
            metafunc.parametrize(name, priorities(switch, found[1]))
        elif name == "enum_pfc_pause_delay_test_params":
            metafunc.parametrize(name, [])  # a lab's own measurements, so the test is skipped
        elif name == "tgen_port_info":
            ports = f"{switch.gbps}.0-single_linecard_single_asic"
            metafunc.parametrize(name, [ports], indirect=True)


@pytest.fixture(scope="session")
def rocemu_switch(pytestconfig: pytest.Config) -> Switch:
    return pytestconfig.stash[SWITCH]


@pytest.fixture(autouse=True)
def _restore_switch(rocemu_switch: Switch) -> Iterator[None]:
    yield
    rocemu_switch.restore()


@pytest.fixture(scope="session")
def tbinfo() -> Json:
    return {
        "conf-name": "rocemu",
        "topo": {"name": "tgen", "type": "tgen"},
        "duts": [HOSTNAME],
        "ptf_image_name": "rocemu",
        # Only labels: the tester is at --rocemu.
        "ptf_ip": TESTER_LABEL,
        "tg_api_server": f"{TESTER_LABEL}:0",
    }


@pytest.fixture(scope="session")
def duthost(rocemu_switch: Switch) -> SwitchHost:
    return SwitchHost(rocemu_switch)


@pytest.fixture(scope="session")
def duthosts(duthost: SwitchHost) -> SwitchHosts:
    return SwitchHosts([duthost])


@pytest.fixture(scope="session")
def localhost(rocemu_switch: Switch) -> Localhost:
    return Localhost(rocemu_switch)


@pytest.fixture(scope="session")
def rand_one_dut_hostname() -> str:
    return HOSTNAME


@pytest.fixture(scope="session")
def rand_one_dut_front_end_hostname() -> str:
    return HOSTNAME


@pytest.fixture(scope="session")
def rand_one_tgen_dut_hostname() -> str:
    return HOSTNAME


@pytest.fixture(scope="session")
def rand_one_dut_portname_oper_up(rocemu_switch: Switch) -> str:
    return f"{HOSTNAME}|{rocemu_switch.ports[0]}"


@pytest.fixture(scope="session")
def rand_lossless_prio(rocemu_switch: Switch) -> str:
    return priorities(rocemu_switch, "lossless")[0]


@pytest.fixture(scope="session")
def rand_lossy_prio(rocemu_switch: Switch) -> str:
    return priorities(rocemu_switch, "lossy")[0]
