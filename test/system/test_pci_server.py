"""The steps of docs/guides/set-up-a-server.rst. `scripts/test --pci` runs them."""

import json
import shutil

import pytest

from guest import NICS, booted
from harness import total

pytestmark = [
    pytest.mark.pci,
    pytest.mark.skipif(not shutil.which("dpdk-devbind.py"), reason="needs Debian's package dpdk"),
]

BENCH = "bench all_reduce --ranks 2 --speed 1 -b 1M --timeout 2000ms"


@pytest.mark.parametrize(("options", "driver"), [((), "vfio-pci"), (("-i",), "uio_pci_generic")])
def test_following_checks_advice_leads_to_a_result(tmp_path, options, driver):
    with booted(tmp_path, "-k", *options) as guest:
        server = guest.start("check", "--json").result()
        assert server["iommu"] == (driver == "vfio-pci")
        assert [(nic["address"], nic["driver"]) for nic in server["tables"]["nics"]] == [
            (address, "e1000e") for address in NICS
        ]
        (tmp_path / "server.json").write_text(json.dumps(server["testbed"]))
        guest.shell(f"rocemu {BENCH} --print-config >first.json")
        files = ("first.json", "--testbed", "server.json")
        hugepages, *bindings = server["steps"]
        guest.shell("; ".join(hugepages["commands"]))

        (error,) = guest.start("run", *files, "--json").result(1)["errors"]
        assert f"`dpdk-devbind.py --bind={driver} {NICS[0]}`" in error

        guest.shell("; ".join(command for step in bindings for command in step["commands"]))
        assert guest.start("check", "--json").result()["steps"] == []
        assert guest.start("check", *files).output().startswith("ready")
        tables = guest.start("run", *files, "--json", "--tables", "all").result()["tables"]
        assert total(tables["qpairs"], "frames_rx") == 2 * (1 << 20) // 4096

        # Only the guest's layer in memory loses the driver.
        guest.shell("rm /usr/lib/*/dpdk/pmds-*/librte_net_e1000.so*")
        (error,) = guest.start("run", *files, "--json").result(1)["errors"]
        assert "`apt install librte-net-e1000-" in error
