"""What sonic-mgmt reaches through Ansible: the switch under test, and the lab's cabling."""

import types
from typing import Any, Self

from .cli import Cli, CommandError, unsupported
from .server import Json
from .switch import TESTER_LABEL, Switch

HOSTNAME = "rocemu-switch"
TESTER_NAME = "snappi-rocemu"  # sonic-mgmt knows a tester by its name and its HwSku


class SwitchHost:
    """A `duthost` with one ASIC, which is also that ASIC's object."""

    hostname = HOSTNAME
    is_multi_asic = False
    asic_index = None
    namespace = None

    def __init__(self, switch: Switch) -> None:
        self._switch = switch
        self._cli = Cli(switch)
        self.facts: Json = dict.fromkeys(
            ("asic_type", "platform", "platform_asic", "hwsku"), "rocemu"
        )
        self.facts |= {"num_asic": 1, "modular_chassis": False, "switch_type": "npu"}
        variables = types.SimpleNamespace(_hostvars={HOSTNAME: {}})
        inventory = types.SimpleNamespace(_sources=[])
        self.host = types.SimpleNamespace(
            options={"variable_manager": variables, "inventory_manager": inventory}
        )

    def shell(self, cmd: str, module_ignore_errors: bool = False, verbose: bool = True) -> Json:
        try:
            status, output = self._cli.run(cmd)
        except CommandError:
            if not module_ignore_errors:
                raise
            status, output = 1, ""
        if status and not module_ignore_errors:
            raise CommandError(f"`{cmd}` ended with status {status}")
        output = output.rstrip("\n")
        return {
            "cmd": cmd,
            "rc": status,
            "failed": status != 0,
            "stdout": output,
            "stdout_lines": output.splitlines(),
        }

    command = shell

    def copy(self, dest: str, content: str | None = None, src: str | None = None) -> None:
        if content is None:
            unsupported(f"file system to copy {src} to")
        self._cli.files[dest] = content

    def get_running_config_facts(self) -> Json:
        return self._switch.config_db()

    def config_facts(self, **_which: object) -> Json:
        return {"ansible_facts": self._switch.config_db()}

    def minigraph_facts(self, **_which: object) -> Json:
        """Each port is routed. The switch answers for whatever gateways a config names."""
        interfaces = [
            {
                "attachto": port,
                "addr": f"198.18.{i}.1",
                "peer_addr": f"198.18.{i}.2",
                "prefixlen": 24,
            }
            for i, port in enumerate(self._switch.ports)
        ]
        return {"ansible_facts": {"minigraph_interfaces": interfaces}}

    def get_facts(self) -> Json:
        return self.facts

    def get_asic_name(self) -> str:
        return "rocemu"

    def get_dut_iface_mac(self, _port: str) -> str:
        return str(self._switch.original["mac"])

    def get_namespace_from_asic_id(self, _index: None) -> None:
        return None

    def asic_instance(self, _index: None = None) -> Self:
        return self

    def get_port_asic_instance(self, _port: str) -> Self:
        return self

    def is_supervisor_node(self) -> bool:
        return False


class SwitchHosts(list[SwitchHost]):
    """`duthosts`, which takes a name as well as an index."""

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(0 if key == HOSTNAME else key)

    @property
    def frontend_nodes(self) -> Self:
        return self


class Localhost:
    """Of Ansible's modules it has only the one that reads the cabling."""

    def __init__(self, switch: Switch) -> None:
        self._switch = switch

    def conn_graph_facts(self, **_which: object) -> Json:
        speed = str(self._switch.gbps * 1000)
        links: dict[str, Json] = {HOSTNAME: {}, TESTER_NAME: {}}
        for number, port in enumerate(self._switch.ports, 1):
            ends = (HOSTNAME, port), (TESTER_NAME, f"Port{number}")
            for (device, own), (peer, other) in (ends, ends[::-1]):
                links[device][own] = {"peerdevice": peer, "peerport": other, "speed": speed}
        devices = {
            HOSTNAME: {"HwSku": "rocemu"},
            TESTER_NAME: {"HwSku": "SNAPPI-tester", "mgmtip": TESTER_LABEL},
        }
        facts = {"device_conn": links, "device_linked_ports": links, "device_info": devices}
        return {"ansible_facts": facts}
