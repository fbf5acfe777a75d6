"""`rocemu train`: the arithmetic of each kind of parallelism, and the time of a step."""

import json
from shlex import split

import pytest

from harness import fabric, total

H, F, V, LAYERS, SEQ = 256, 768, 1024, 4, 128
SMALL = {
    "model_type": "llama",
    "hidden_size": H,
    "intermediate_size": F,
    "num_attention_heads": 8,
    "num_key_value_heads": 4,
    "num_hidden_layers": LAYERS,
    "vocab_size": V,
    "rope_scaling": None,
}
EXPERTS = SMALL | {"model_type": "mixtral", "num_local_experts": 8, "num_experts_per_tok": 2}
ATTENTION = 3 * H * H + 2 * H  # with both norms
NETWORK = 3 * H * F
ENDS = 2 * V * H + H
PARAMETERS = LAYERS * (ATTENTION + NETWORK) + ENDS
SHARED_BY_EXPERTS = LAYERS * (ATTENTION + 8 * H) + ENDS
ACTIVATION = 2 * SEQ * H
NIC_BYTES_PER_MS = 50e6 * 4096 / 4178


def train(rocemu, model, words, *more, tables="model,steps,operations"):
    return rocemu.tables(tables, "train", model, "--seq", SEQ, *split(words), *more)


def step_of(rocemu, model, words, *more):
    [step] = train(rocemu, model, words, *more)["steps"]
    return step


def test_two_layers_of_llama_move_their_gradients_fourteen_times(rocemu):
    tables = rocemu.json("train", "llama3-8b", "--dp", 8, "--layers", 2)["tables"]
    parameters = 1_486_901_248
    [step] = tables["steps"]
    assert tables["model"][0]["parameters"] == parameters
    assert (step["network_bytes"], step["interconnect_bytes"]) == (14 * 4 * parameters, 0)
    assert step["comp_time"] == pytest.approx(6 * parameters * 8192 / 400e9)
    assert step["job_completion_time"] == pytest.approx(step["comp_time"] + step["exposed_time"])
    assert 0 < step["exposed_time"] < step["comm_time"]
    assert 0 < step["network_cost"] < 1
    assert total(tables["operations"], "exposed_time") == pytest.approx(step["exposed_time"])


@pytest.mark.parametrize(
    ("model", "parameters", "active_billions"),
    [
        ("llama3-8b", 8_030_261_248, 8),
        ("llama3-70b", 70_553_706_496, 70),
        ("llama3-405b", 405_853_388_800, 405),
        ("mixtral-8x7b", 46_702_792_704, 12),
        ("deepseek-v3", 671_026_419_200, 37),
    ],
)
def test_a_built_in_model_has_its_published_size(rocemu, model, parameters, active_billions):
    [row] = train(rocemu, model, "")["model"]
    assert (row["parameters"], row["active_parameters"] // 10**9) == (parameters, active_billions)


KEYS = "hidden_size num_hidden_layers vocab_size num_attention_heads intermediate_size"
DEEPSEEK_V2_LITE = dict(zip(KEYS.split(), (2048, 27, 102400, 16, 10944), strict=True)) | {
    "model_type": "deepseek_v2",
    **{"kv_lora_rank": 512, "q_lora_rank": None, "v_head_dim": 128},
    **{"qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "first_k_dense_replace": 1},
    **{"n_routed_experts": 64, "n_shared_experts": 2, "num_experts_per_tok": 6},
    "moe_intermediate_size": 1408,
}
SMOLLM2 = dict(zip(KEYS.split(), (576, 30, 49152, 9, 1536), strict=True)) | {
    "model_type": "llama",
    "num_key_value_heads": 3,
    "tie_word_embeddings": True,
}


@pytest.mark.parametrize(
    ("config", "parameters"),
    [
        (DEEPSEEK_V2_LITE, 15_706_484_224),
        (SMOLLM2, 134_515_008),
        ({"text_config": SMALL}, PARAMETERS),
        (SMALL | {"text_config": None}, PARAMETERS),
    ],
)
def test_a_config_gives_the_size_of_its_checkpoint(rocemu, tmp_path, config, parameters):
    (tmp_path / "config.json").write_text(json.dumps(config))
    tables = train(rocemu, tmp_path, "--dp 2 --predict")
    assert tables["model"][0]["parameters"] == parameters
    assert tables["steps"][0]["network_bytes"] == 2 * 4 * parameters


# A ring moves its buffer n - 1 times, or twice that in an all-reduce; so does an all-to-all.
@pytest.mark.parametrize(
    ("model", "words", "moved"),
    [
        (SMALL, "--dp 4", 2 * 3 * 4 * PARAMETERS),
        (SMALL, "--dp 4 --micro-batches 3 --bucket 1M", 2 * 3 * 4 * PARAMETERS),
        (SMALL, "--dp 4 --shard optimizer --bucket 1M", 3 * (4 + 2) * PARAMETERS),
        (SMALL, "--dp 4 --shard full --micro-batches 2", 2 * 3 * (2 + 2 + 4) * PARAMETERS),
        (SMALL, "--tp 4 --micro-batch 3", 4 * LAYERS * 2 * 3 * 3 * ACTIVATION),
        (SMALL, "--tp 4 --sequence-parallel", 10 * LAYERS * 3 * ACTIVATION),
        (SMALL, "--pp 4 --micro-batches 5", 3 * 5 * 2 * ACTIVATION),
        (SMALL, "--pp 2 --tp 2", 2 * (4 * LAYERS * 2 + 2 * 2) * ACTIVATION),
        (SMALL, "--pp 2 --tp 2 --sequence-parallel", 2 * (10 * LAYERS + 2) * ACTIVATION),
        (SMALL | {"tie_word_embeddings": True}, "--pp 4", 3 * 4 * 2 * ACTIVATION + 2 * 4 * V * H),
        (EXPERTS, "--dp 2", 2 * 4 * (SHARED_BY_EXPERTS + LAYERS * 8 * NETWORK)),
        (EXPERTS, "--dp 4 --ep 4", 24 * SHARED_BY_EXPERTS + 4 * LAYERS * 3 * 2 * ACTIVATION),
        (
            EXPERTS,
            "--dp 4 --ep 4 --skew 1.5",
            24 * SHARED_BY_EXPERTS + 4 * LAYERS * 3 * 2 * ACTIVATION,
        ),
        (
            EXPERTS,
            "--dp 4 --ep 2 --tp 2",
            24 * SHARED_BY_EXPERTS
            + 2 * 4 * LAYERS * 8 * NETWORK
            + 4 * LAYERS * (4 * 1 * ACTIVATION + 4 * 2 * ACTIVATION),
        ),
    ],
)
def test_bytes_follow_the_arithmetic_in_a_run_and_in_a_prediction(rocemu, model, words, moved):
    assert step_of(rocemu, model, words)["network_bytes"] == moved
    predicted = step_of(rocemu, model, words, "--predict")["network_bytes"]
    assert predicted == pytest.approx(moved, rel=1e-6)


def test_groups_are_placed_as_megatron_places_them(rocemu):
    flows = train(rocemu, EXPERTS, "--tp 2 --dp 4 --ep 2 --pp 2", tables="flows")["flows"]
    peers = {
        (row["process_group"], row["destination_rank"]) for row in flows if row["source_rank"] == 3
    }
    assert peers == {("tp", 2), ("ep", 1), ("dp", 5), ("dp_ep", 7), ("pp", 11)}


def test_tensor_parallelism_stays_inside_a_host(rocemu):
    step = step_of(rocemu, SMALL, "--tp 4 --dp 2 --xpus-per-host 4")
    assert step["interconnect_bytes"] == 2 * 4 * LAYERS * 2 * 3 * ACTIVATION
    assert step["network_bytes"] == 2 * 4 * PARAMETERS


def test_skewed_tokens_go_out_and_come_back_in_the_same_shares(rocemu):
    flows = train(rocemu, EXPERTS, "--dp 2 --ep 2 --skew 1.584962500721156", tables="flows")[
        "flows"
    ]
    tokens = [row for row in flows if row["process_group"] == "ep" and row["source_rank"] == 1]
    # The weights are 1 and 1/3.
    assert [row["flow_size"] for row in tokens] == [1.5 * ACTIVATION, 0.5 * ACTIVATION] * 2 * LAYERS


@pytest.mark.parametrize(("stages", "micro_batches"), [(2, 1), (4, 4), (4, 2), (4, 13)])
def test_a_pipeline_has_its_bubble(rocemu, stages, micro_batches):
    equal_stages = SMALL | {"vocab_size": 1}
    words = f"--pp {stages} --micro-batches {micro_batches} --tflops 0.001"
    step = step_of(rocemu, equal_stages, words)
    without_bubbles = 6 * LAYERS * (ATTENTION + NETWORK) / stages * SEQ * micro_batches / 1e6
    expected = without_bubbles * (micro_batches + stages - 1) / micro_batches
    assert step["job_completion_time"] == pytest.approx(expected, rel=1e-3)


def test_a_stage_alternates_forward_and_backward(rocemu, tmp_path):
    train(rocemu, SMALL, "--pp 4 --micro-batches 5 --timeline t.json")
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    second_stage = [e for e in events if e["pid"] == 2 and e["name"] in ("forward", "backward")]
    passes = dict.fromkeys(f"{e['name'][0]}{e['args']['micro_batch']}" for e in second_stage)
    assert " ".join(passes) == "f0 f1 f2 b0 f3 b1 f4 b2 b3 b4"


def test_without_compute_a_step_takes_what_bench_gives_for_its_buckets(rocemu):
    bucket = 4 << 20
    full, rest = divmod(4 * PARAMETERS, bucket)
    whole, last = (
        rocemu.json("bench", "all_reduce", "--ranks", 4, "-b", size)["tables"]["summary"][0]
        for size in (bucket, rest)
    )
    step = step_of(rocemu, SMALL, "--dp 4 --tflops 0 --bucket 4M")
    expected = full * whole["completion_time"] + last["completion_time"]
    assert step["job_completion_time"] == pytest.approx(expected, rel=0.02)
    assert step["ideal_time"] == pytest.approx(1.5 * 4 * PARAMETERS / NIC_BYTES_PER_MS)


@pytest.mark.parametrize("shard", ["--bucket 256K", "--shard full"])
def test_data_parallel_traffic_hides_behind_slow_compute(rocemu, shard):
    step = step_of(rocemu, SMALL, f"--dp 4 --tflops 0.5 {shard}")
    assert 0 < step["exposed_time"] < 0.2 * step["comm_time"]


def test_one_bucket_cannot_overlap_the_backward_pass(rocemu):
    step = step_of(rocemu, SMALL, "--dp 4 --tflops 0.5")
    assert step["exposed_time"] == step["comm_time"]


def test_an_ideal_network_has_only_the_ports_limits(rocemu):
    step = step_of(rocemu, SMALL, "--tp 4 --tflops 1")
    compute_ms = 6 * PARAMETERS / 4 * SEQ / 1e9
    sending_ms = 4 * LAYERS * 1.5 * ACTIVATION / NIC_BYTES_PER_MS
    assert step["ideal_time"] == pytest.approx(compute_ms + sending_ms)
    cost = 100 * (step["job_completion_time"] / step["ideal_time"] - 1)
    assert step["network_cost"] == pytest.approx(cost)


def test_the_last_and_first_stage_of_a_whole_model_may_have_a_layer_fewer(rocemu):
    tables = train(rocemu, "llama3-405b", "--pp 16 --tp 2 --micro-batches 1 --predict")
    [tensor] = [row for row in tables["operations"] if row["process_group"] == "tp"]
    assert tensor["count"] == 4 * 126


THIN = fabric(
    topology={"kind": "leaf_spine", "leaves": 2, "spines": 1, "link_gbps": 100},
    nic={"cc": "dcqcn:scaled"},
)


def test_a_thin_spine_is_named_and_predicted(rocemu):
    words = ["--dp 4 --tflops 2 --bucket 4M", "--testbed", THIN]
    tables = train(rocemu, SMALL, *words, tables="steps,diagnosis")
    [step], cause = tables["steps"], tables["diagnosis"][0]
    assert (cause["cause"], "spine0" in cause["place"]) == ("oversubscription", True)
    predicted = step_of(rocemu, SMALL, *words, "--predict")
    assert predicted["network_cost"] > 30
    assert predicted["job_completion_time"] == pytest.approx(step["job_completion_time"], rel=0.05)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--tp 4", "latency"),
        ("--dp 4 --bucket 64M --message-size 512", "overhead"),
        ("--dp 4 --set fabric.loss=0.002", "loss"),
        ("--dp 4 --tflops 0.01", None),
    ],
)
def test_the_diagnosis_covers_a_step(rocemu, words, cause):
    rows = train(rocemu, SMALL, words, tables="diagnosis")["diagnosis"]
    assert (rows[0]["cause"] if rows else None) == cause


@pytest.mark.parametrize("predict", [[], ["--predict"]])
def test_a_sweep_varies_the_parallelism(rocemu, predict):
    steps = train(rocemu, SMALL, "--vary dp=2,4 --vary speed=100,400", *predict)["steps"]
    assert [(row["dp"], row["speed"], row["network_bytes"]) for row in steps] == [
        (dp, speed, 2 * (dp - 1) * 4 * PARAMETERS) for dp in (2, 4) for speed in (100, 400)
    ]
    assert steps[0]["ideal_time"] > 3 * steps[1]["ideal_time"]


@pytest.mark.parametrize(
    ("model", "words", "message"),
    [
        ("llama3-8b", "--tp 3", "--tp: 3 does not divide the model's 32 attention heads"),
        ("llama3-8b", "--tp 16", "--tp: 16 does not divide the model's 8 key-value heads"),
        ("llama3-8b", "--pp 5", "--pp: 5 does not divide the model's 32 layers"),
        ("llama3-8b", "--pp 3 --layers 4", "--pp: 3 does not divide the model's 4 layers"),
        ("llama3-8b", "--pp 34", "--pp: 34 does not divide"),
        ("llama3-8b", "--ep 2 --dp 2", "--ep: the model has no experts"),
        ("deepseek-v3", "--ep 2 --dp 2 --layers 3", "first 3 layers have no experts"),
        ("mixtral-8x7b", "--ep 4 --dp 2", "--ep: 4 does not divide --dp, which is 2"),
        ("mixtral-8x7b", "--ep 3 --dp 3", "--ep: 3 does not divide the model's 8 experts"),
        ("llama3-8b", "--tp 8 --dp 4096", "make 32768 ranks, and the limit is 16384"),
        ("llama3-8b", "--tflops 1e-12", "the compute time is beyond the limit of 86400 seconds"),
        ("llama3-8b", "--tflops nan", "is not a number from 0 to"),
        (
            "llama3-8b",
            "--tp 2 --seq 4194304 --micro-batch 1024",
            "size of the call is beyond the limit",
        ),
        ("llama3-8b", "--shard all", "none, optimizer or full"),
        ("llama3-7b", "", "no such file, and the built-in models are llama3-8b, "),
        ({"n_embd": 768}, "", "input-0.json: hidden_size: is required"),
        (SMALL | {"hidden_size": -1}, "", "input-0.json: hidden_size: must be"),
        (EXPERTS | {"num_experts_per_tok": 9}, "", "must be from 1 to the 8 experts"),
    ],
)
def test_what_cannot_be_trained_is_refused(rocemu, model, words, message):
    assert message in rocemu("train", model, *split(words), status=2).stderr


@pytest.mark.parametrize(
    ("model", "words", "warning"),
    [
        (SMALL, "--shard full", "--shard has no effect with --dp 1"),
        (SMALL, "--dp 2 --shard full --bucket 1M", "--bucket has no effect with --shard full"),
        (SMALL, "--sequence-parallel", "--sequence-parallel has no effect with --tp 1"),
        (SMALL, "--skew 1", "--skew has no effect with --ep 1"),
        (SMALL, "--predict -n 2", "--steps has no effect with --predict"),
        (SMALL, "--dp 2 --predict --set fabric.loss=0.1", "the prediction leaves out fabric.loss"),
        (EXPERTS | {"decoder_sparse_step": 2}, "", "decoder_sparse_step has no effect"),
        (EXPERTS | {"mlp_only_layers": [0]}, "", "mlp_only_layers has no effect"),
        (SMALL | {"model_type": "opt"}, "", 'model_type "opt" is unknown'),
    ],
)
def test_a_setting_with_no_effect_is_named(rocemu, model, words, warning):
    assert warning in rocemu("train", model, "--seq", SEQ, *split(words)).stderr
