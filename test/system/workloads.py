"""Changes to the configs that `bench` prints: hosts, NICs, credits and mixes."""

ALGORITHMS = [
    "all_to_all_parallel",
    "all_to_all_pxn",
    "all_reduce_unidirectional_ring",
    "all_reduce_bidirectional_ring",
    "all_reduce_vector_halving_doubling",
    "all_reduce_double_binary_tree",
    "all_gather_ring",
    "reduce_scatter_ring",
    "broadcast_parallel",
    "gather_parallel",
]
MIB = 1 << 20


def single(config):
    return config["collective_communications"]["workload"]["single_collective"]


def bindings(config):
    return config["collective_communications"]["bindings"]["basic_binding"]


def on_hosts(config, xpus, interconnect_gbps):
    """Put each `xpus` consecutive ranks, with their NICs, on one host."""
    ranks, nics = bindings(config)["rank_bindings"], bindings(config)["nic_bindings"]
    host = {"name": "host", "xpu_count": xpus, "xpu_interconnect_bandwidth_gbps": interconnect_gbps}
    uniform = {"count": len(ranks) // xpus, "host": {"choice": "generic", "generic": host}}
    parts = {
        "hosts": {"choice": "uniform", "uniform": uniform},
        "fabric": {"choice": "blackbox", "blackbox": {}},
    }
    config["collective_communications"]["infrastructure"] = {"high_level": {"config": parts}}
    for binding in ranks + nics:
        for ref in [binding["infrastructure_ref"], *binding.get("nic_refs", [])]:
            ref["device_index"], ref["component_index"] = divmod(ref["device_index"], xpus)
    return config


def with_two_nics(config):
    """Half as many ranks, each with its neighbour's NIC too."""
    ranks = bindings(on_hosts(config, 2, 0))["rank_bindings"]
    ranks[:] = [
        {**first, "rank_id": rank, "nic_refs": first["nic_refs"] + second["nic_refs"]}
        for rank, (first, second) in enumerate(zip(ranks[::2], ranks[1::2], strict=True))
    ]
    return config


def with_credits(config, window, delay_us=0, distribution="all_streams"):
    single(config)["collective_algorithm"]["flow_control_config"] = {
        "enable_flow_control": True,
        "max_inflight_credits": window,
        "credit_distribution": distribution,
        "compute_delay": {"choice": "manual", "manual": {"compute_delay": delay_us}},
    }
    return config


def collective(algorithm, size, group="all", **fields):
    kind = {"algorithm_type": {"choice": "system", "system": algorithm}}
    body = {"collective_algorithm": kind, "data_size": size, "process_group": group, **fields}
    return {"choice": "collective", "collective": body}


def point_to_point(pairs, size, **fields):
    endpoints = [{"sender": sender, "receiver": receiver} for sender, receiver in pairs]
    body = {"flows": {"choice": "endpoints", "endpoints": endpoints}, "data_size": size, **fields}
    return {"choice": "point_to_point", "point_to_point": body}


def tenant(name, groups, *operations, mode="sequential", **fields):
    return {
        "name": name,
        "process_groups": [
            {"name": group, "ranks": {"choice": "list", "list": list(ranks)}}
            for group, ranks in groups.items()
        ],
        "workloads": [{"execution_mode": mode, "operations": list(operations)}],
        **fields,
    }


def as_mix(config, *tenants):
    workload = {"choice": "mix_of_collectives", "mix_of_collectives": {"workload_sets": tenants}}
    collectives = {**config["collective_communications"], "workload": workload}
    return {**config, "collective_communications": collectives}


def leaf_spine(leaves, spines, **settings):
    return {"kind": "leaf_spine", "leaves": leaves, "spines": spines, **settings}
