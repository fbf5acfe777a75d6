"""The rule by which scripts/test keeps a test from running beside others."""

import pytest

import serial


@pytest.fixture
def reaches(tmp_path, monkeypatch):
    monkeypatch.setattr(serial, "HERE", tmp_path)
    (tmp_path / "beds.py").write_text('LOOP = {"device": "0000:17:00.0"}\nFABRIC = {"format": 1}\n')

    def forget():
        serial.definitions.cache_clear()
        serial.reaches_a_sign.cache_clear()

    def check(source):
        (tmp_path / "sample.py").write_text(source)
        forget()
        return serial.reaches_a_sign("sample", "test")

    yield check
    forget()


def test_a_sign_is_found_through_helpers_fixtures_and_decorators(reaches):
    assert reaches("from beds import LOOP\ndef bed(): return LOOP\ndef test(): bed()")
    assert reaches("from beds import LOOP as L\ndef bed(): yield L\ndef test(bed): pass")
    assert reaches("from beds import LOOP\n@parametrize('b', [LOOP])\ndef test(b): pass")
    assert reaches("import beds\ndef test(): run(beds.LOOP)")
    assert reaches("from wall import Namespace\ndef test(): Namespace()")
    assert reaches('def test(): run("serve", "--grpc", "off")')


def test_a_test_in_virtual_time_may_share_its_file_with_others(reaches):
    assert not reaches("from beds import FABRIC, LOOP\ndef other(): LOOP\ndef test(): run(FABRIC)")
    assert not reaches('def test(): run({"tx_rx": {"device": {"tx_names": []}}}); test()')
