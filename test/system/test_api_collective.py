"""The collective communications extension, through the API."""

import hashlib
import importlib.util
import os
import subprocess
import sys

import pytest

from harness import ROOT, SHARED, fabric, needs_shared
from otg_client import PATIENCE, serving, wait_for

pytestmark = pytest.mark.threaded

SINGLE_TABLES = [
    "summary",
    "data_chunk",
    "flows",
    "qpairs",
    "ports",
    "iterations_summary",
    "iteration",
]
MIX_TABLES = ["summary", "epoch", "qpairs", "iterations", "ports", "flows", "chunks"]

# The sample takes only column labels from its private import.
PRIVATE_IMPORT = """
import types
class Labels:
    def __getattr__(self, name):
        return types.SimpleNamespace(value=name)
SummaryMetricsColumnIds = Labels()
"""


def single(config):
    return config["collective_communications"]["workload"]["single_collective"]


def test_tables_agree_with_the_command_line(rocemu):
    config = rocemu.config("all_reduce", "--ranks", 4, "-b", "1M", "-e", "2M", "-n", 3)
    expected = rocemu.tables(",".join(SINGLE_TABLES), "run", config)
    with serving(rocemu) as server:
        server.post("/config", config)
        assert server.execution() == {"choice": "stopped", "stopped": {"choice": "unrun"}}
        assert server.table("summary") == []
        for _ in range(2):
            assert server.run()["choice"] == "success"
            rows = {name: server.table(name) for name in SINGLE_TABLES}
            # A ring of 4 takes 6 steps, in each of 3 iterations of 2 sizes.
            assert [len(rows[name]) for name in SINGLE_TABLES] == [2, 144, 144, 8, 4, 2, 6]
            for got, wanted in zip(rows["summary"], expected["summary"], strict=True):
                assert len(got) == 16
                assert got["data_size"] == str(wanted["data_size"])
                assert got["bus_bw"] == pytest.approx(wanted["bus_bw"], rel=1e-3)
            assert sum(int(row["flow_size"]) for row in rows["flows"]) == 6 * 3 * (3 << 20)


def test_filters_columns_and_pages(rocemu):
    config = rocemu.config("all_reduce", "--ranks", 4, "-b", "1M")
    with serving(rocemu) as server:
        server.post("/config", config)
        server.run()
        whole = server.table("flows")
        pages = [
            server.page("flows", pagination={"start": s, "count": 10}) for s in (0, 10, 20, 30)
        ]
        assert [row for rows, _ in pages for row in rows] == whole
        assert pages[2][1] == {"number_of_rows_returned": 4, "total_rows": 24, "start_index": 20}
        assert pages[3][1] == {"number_of_rows_returned": 0, "total_rows": 24, "start_index": 30}
        assert server.table("flows", column_names=["flow_size"]) == [{"flow_size": "262144"}] * 24
        for name in SINGLE_TABLES:
            assert server.table(name, column_names=["unspecified"]) == server.table(name)
        assert server.table("flows", collective=["all_reduce_unidirectional_ring"]) == whole
        assert server.table("flows", collective=["') OR 1 --"]) == []
        assert len(server.table("ports", port_name=[config["ports"][1]["name"]])) == 1
        request = {"collective_communications": {"mix_of_collectives": {"choice": "summary"}}}
        assert "single_collective" in server.post("/monitor/metrics", request, 400)["errors"][0]


def test_a_run_is_read_while_it_goes_and_then_stopped(rocemu):
    with serving(rocemu) as server:
        assert "no workload" in server.execute("start", 400)["errors"][0]
        server.post("/config", rocemu.config("all_reduce", "-b", "8M", "-n", 100000000))
        server.execute("start")
        assert server.execution() == {"choice": "started"}
        wait_for(lambda: server.page("iteration", pagination={"count": 1})[1]["total_rows"] > 1)
        assert server.table("iteration", pagination={"count": 1})[0]["bus_bw"] > 0
        assert all(int(row["frames_tx"]) for row in server.table("ports"))
        assert server.execute("start", 400)["errors"]
        server.execute("stop")
        assert server.execution()["choice"] in ("stopping", "stopped")
        assert wait_for(lambda: server.execution().get("stopped")) == {"choice": "manual"}


def test_a_failure_says_why_and_is_logged(rocemu):
    with serving(rocemu, "--testbed", fabric(loss=0.5)) as server:
        server.post("/config", rocemu.config("all_reduce", "--timeout", "1ms", "--retries", 1))
        failure = server.run()["failure"]
        assert failure["kind"] == "internal"
        assert failure["errors"][0] in server.log.read_text()


def test_packet_drops(rocemu):
    config = rocemu.config("all_reduce", "--ranks", 2, "-b", "1M")
    extension = config["collective_communications"]
    nics = [
        nic["infrastructure_ref"] for nic in extension["bindings"]["basic_binding"]["nic_bindings"]
    ]
    match = {"collective": {"src_nic": nics[0], "dst_nic": nics[1]}}
    drop = {"enabled": True, "match_conditions": [match], "drop_count": 2}
    extension["impairments"] = {"packet_drop": drop}
    with serving(rocemu) as server:
        server.post("/config", config)
        assert server.run()["choice"] == "success"
        (row,) = server.table("packet_drop")
        assert row["tx_drop_count"] == "2"
        assert server.table("packet_drop", impairment_location=["Destination"]) == []


def test_a_mix_of_collectives(rocemu):
    config = rocemu.config("all_reduce", "--ranks", 4)
    algorithm = single(config)["collective_algorithm"]
    operation = {"collective_algorithm": algorithm, "data_size": 1 << 20, "process_group": "pair"}
    tenants = [
        {
            "name": f"tenant{first}",
            "repeat_count": 2,
            "process_groups": [{"name": "pair", "ranks": {"list": [first, first + 1]}}],
            "workloads": [{"operations": [{"collective": operation}]}],
        }
        for first in (0, 2)
    ]
    workload = {"mix_of_collectives": {"workload_sets": tenants}}
    config["collective_communications"]["workload"] = workload
    with serving(rocemu) as server:
        server.post("/config", config)
        assert server.run()["choice"] == "success"
        rows = {name: server.table(name, "mix_of_collectives") for name in MIX_TABLES}
    assert [len(rows[name]) for name in MIX_TABLES] == [2, 4, 4, 4, 4, 16, 16]
    assert [(row["workload_set"], row["epochs"]) for row in rows["summary"]] == [
        ("tenant0", 2),
        ("tenant2", 2),
    ]
    # Every column of the schema.
    assert [len(rows[name][0]) for name in MIX_TABLES[:4]] == [14, 25, 33, 18]


def test_labels_are_accepted_and_negotiation_draws_a_warning(rocemu):
    config = rocemu.config("all_reduce", "-b", "1M") | {"artifacts": {}}
    config["collective_communications"]["result_info"] = {"tags": ["nightly"]}
    single(config)["transport"]["rocev2"]["qp_negotiation"] = {"choice": "tcp_store"}
    with serving(rocemu) as server:
        assert any("automatic" in text for text in server.post("/config", config)["warnings"])
        assert any("automatic" in text for text in server.run()["success"]["warnings"])


def test_generate_config(rocemu):
    hosts = {"uniform": {"count": 2, "host": {"generic": {"name": "host", "xpu_count": 2}}}}
    infrastructure = {"config": {"hosts": hosts, "fabric": {"choice": "blackbox"}}}
    workload = rocemu.config("all_reduce", "-b", "1M")["collective_communications"]["workload"]
    with serving(rocemu) as server:
        request = {"collective_communications": {"infrastructure": infrastructure}}
        server.post("/config/generate", request)
        config = server.config()
        assert len(config["ports"]) == 4
        config["collective_communications"]["workload"] = workload
        server.post("/config", config)
        assert server.run()["choice"] == "success"


def extended_sdk():
    """Generating it takes half a minute, so it is kept beside the build."""
    model, script = SHARED / "otg/openapi-collective.json", ROOT / "scripts/generate-sdk"
    digest = hashlib.sha256(model.read_bytes() + script.read_bytes()).hexdigest()
    directory = ROOT / "build/sdk" / digest[:12]
    if not (directory / "snappi").is_dir():
        subprocess.run([sys.executable, script, model, directory], check=True)
    return directory


@needs_shared
@pytest.mark.unsanitized
@pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ["openapiart", "pandas"])),
    reason="the sample needs openapiart and pandas",
)
def test_the_extensions_sample(rocemu, tmp_path):
    private = tmp_path / "keysight_dse_common/schemas/summary_metrics_schema.py"
    private.parent.mkdir(parents=True)
    private.write_text(PRIVATE_IMPORT)
    environment = os.environ | {"PYTHONPATH": str(extended_sdk())}
    with serving(rocemu) as server:
        sample = (SHARED / "otg/sample.py").read_text()
        changes = {f"1 << {bits},": f"1 << {bits - 10}," for bits in (27, 30, 32)}
        for old, new in (changes | {"localhost:50001": server.grpc}).items():
            assert sample.count(old) == 1
            sample = sample.replace(old, new)
        (tmp_path / "sample.py").write_text(sample)
        output = subprocess.check_output(
            [sys.executable, tmp_path / "sample.py"], env=environment, text=True, timeout=PATIENCE
        )
        assert output.startswith("Run succeeded")
        assert "simulated" in output
        assert [row["data_size"] for row in server.table("summary")] == [
            str(1 << bits) for bits in (17, 20, 22)
        ]
