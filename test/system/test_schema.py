"""Compares the project's .proto files with the OTG model, field by field.

The project shares one type between messages of one shape, and shortens some names. So only a
message that has a namesake in the model is a starting point, and the rest are reached by field.
"""

import json
import re
import subprocess

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, empty_pb2
from snappi import otg_pb2

from harness import ROOT, SHARED, needs_shared

SCHEMAS = ROOT / "lib/otg/proto"
# Defined by a later revision of the extension than the model at hand.
LATER = "MixOfCollectives"
# The manual gives the reasons.
OWN_DEFAULTS = {"retransmission_timeout_value", "retransmission_retry_count"}


def compile_messages(directory, protos):
    out = directory / f"{protos[0].stem}.pb"
    includes = sorted({f"-I{proto.parent}" for proto in protos}, reverse=True)
    standard = descriptor_pb2.FileDescriptorSet()
    for module in (descriptor_pb2, empty_pb2):
        module.DESCRIPTOR.CopyToProto(standard.file.add())
    imports = directory / "imports.pb"
    imports.write_bytes(standard.SerializeToString())
    options = [f"--descriptor_set_in={imports}", "--include_imports", f"-o{out}"]
    subprocess.run(["protoc", *includes, *options, *protos], check=True)
    pool = descriptor_pool.DescriptorPool()
    messages = {}
    for file in descriptor_pb2.FileDescriptorSet.FromString(out.read_bytes()).file:
        pool.Add(file)
        if file.package == "otg":
            messages |= pool.FindFileByName(file.name).message_types_by_name
    return messages


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    return compile_messages(tmp_path_factory.mktemp("ours"), sorted(SCHEMAS.glob("*.proto")))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return compile_messages(tmp_path_factory.mktemp("model"), [SHARED / "otg/otg-collective.proto"])


def field_pairs(ours, theirs):
    """Each of our fields with the model's field of that name, or None."""
    pending = [(message, theirs[name]) for name, message in ours.items() if name in theirs]
    seen = set()
    while pending:
        own, other = pending.pop()
        if (own.name, other.name) in seen or own.name == LATER:
            continue
        seen.add((own.name, other.name))
        for field in own.fields:
            twin = other.fields_by_name.get(field.name)
            yield field, twin
            if twin and field.message_type and twin.message_type:
                pending.append((field.message_type, twin.message_type))


def shape(field):
    return field.number, field.type, field.is_repeated


def enum_values(field):
    return {value.name: value.number for value in field.enum_type.values} if field.enum_type else {}


def reachable(message):
    inner = [field.message_type for field in message.fields if field.message_type]
    return {message.name}.union(*map(reachable, inner))


@needs_shared
def test_every_field_is_the_models(ours, model):
    pairs = list(field_pairs(ours, model))
    assert [field.full_name for field, twin in pairs if not twin] == []
    for field, twin in pairs:
        assert shape(field) == shape(twin), field.full_name
        assert enum_values(field).items() <= enum_values(twin).items(), field.full_name

    compared = {field.containing_type.name for field, _ in pairs} | reachable(ours[LATER])
    assert [name for name in ours if ours[name].fields and name not in compared] == []


@needs_shared
def test_every_default_is_the_models(ours, model):
    document = json.loads((SHARED / "otg/openapi-collective.json").read_text())
    schemas = {name.replace(".", ""): s for name, s in document["components"]["schemas"].items()}
    compared = 0
    for field, twin in field_pairs(ours, model):
        schema = schemas.get(twin.containing_type.name, {})
        expected = schema.get("properties", {}).get(field.name, {}).get("default")
        if expected is None or field.name in OWN_DEFAULTS:
            continue
        if field.enum_type and not field.containing_type.name.endswith("Pattern"):
            actual = field.enum_type.values_by_number[field.default_value].name
        elif field.has_default_value:
            actual = field.default_value
        else:
            continue
        # The server's messages leave an absent choice to their handlers.
        assert actual in (expected, "unspecified"), field.full_name
        compared += 1
    assert compared > 100


def test_fields_agree_with_released_snappi(ours):
    """It lacks the collective extension, whose numbers must not clash with any of its own."""
    released = dict(otg_pb2.DESCRIPTOR.message_types_by_name)
    pairs = [(field, twin) for field, twin in field_pairs(ours, released) if twin]
    assert len(pairs) > 500
    for field, twin in pairs:
        assert shape(field) == shape(twin), field.full_name
        own, other = enum_values(field), enum_values(twin)
        assert all(own[name] == other[name] for name in own.keys() & other.keys()), field.full_name
        assert not {own[name] for name in own.keys() - other.keys()} & set(other.values())
        for sibling in field.containing_type.fields:
            holder = twin.containing_type.fields_by_number.get(sibling.number)
            assert not holder or holder.name == sibling.name, sibling.full_name


@pytest.mark.parametrize("workload", ["single_collective", "mix_of_collectives"])
def test_every_column_that_can_be_asked_for_is_in_the_reply(ours, workload):
    def tables(message, name):
        workloads = ours[message].fields_by_name[name].message_type
        fields = workloads.fields_by_name[workload].message_type.fields
        return {field.name: field.message_type for field in fields if field.message_type}

    requests = tables("MetricsRequest", "collective_communications")
    rows = tables("MetricsResponse", "collective_communications_metrics")
    assert requests.keys() == rows.keys()
    for name, request in requests.items():
        columns = enum_values(request.fields_by_name["column_names"]).keys()
        assert columns - set(rows[name].fields_by_name) == {"unspecified"}


def keys_by_object(own, offered, path=""):
    """For each object of a config: the keys of the schema that rocemu takes, and those it lacks."""
    fields = {f.name: own.fields_by_name.get(f.name) for f in offered.fields if f.name != "choice"}
    lacking = {
        name
        for name, field in fields.items()
        if not field or getattr(field.message_type, "name", "") == "Unsupported"
    }
    yield path, (fields.keys() - lacking, lacking)
    for name in fields.keys() - lacking - {"egress_packet"}:
        inner = fields[name].message_type
        if inner and inner.name != LATER:
            theirs = offered.fields_by_name[name].message_type
            yield from keys_by_object(inner, theirs, f"{path}.{name}".lstrip("."))


def documented_keys():
    """The manual's table, likewise. Supported keys that it sums up as "All" are an empty set."""
    table = (
        (ROOT / "docs/reference/config.rst")
        .read_text()
        .split(".. list-table::")[1]
        .split("\n\n")[1]
    )
    for row in table.split("   * - ")[2:]:
        cells = [re.findall(r"``([\w.]+)``", cell) for cell in row.split("\n     -")]
        for path in cells[0] or [""]:
            yield path, (set(cells[1]), set(cells[2]))


@pytest.mark.parametrize("schema", ["released", pytest.param("extended", marks=needs_shared)])
def test_the_manual_lists_what_is_supported(ours, schema, request):
    is_released = schema == "released"
    config = (
        otg_pb2.Config.DESCRIPTOR if is_released else request.getfixturevalue("model")["Config"]
    )
    actual = dict(keys_by_object(ours["Config"], config))
    documented = dict(documented_keys())
    assert {path for path, (_, lacking) in actual.items() if lacking} <= documented.keys()
    for path, (supported, refused) in documented.items():
        if is_released and path.startswith("collective_communications"):
            continue
        taken, lacking = actual[path]
        assert refused == lacking, path
        assert not supported or (taken <= supported if is_released else taken == supported), path
