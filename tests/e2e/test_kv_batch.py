"""/v1/batch/kv, the binary batch."""

import json
import struct
from io import BytesIO

import pytest

from checks import assert_problem, ok

PATH = "/v1/batch/kv"


def operation(verb, key, value=b"", if_match=b"", if_none_match=b""):
    fields = (key, if_match, if_none_match, value)
    return verb + b"".join(struct.pack(">I", len(field)) + field for field in fields)


def run(http, *operations, **options):
    reply = http.post(PATH, content=b"".join(operations), **options)
    assert reply.status_code == 200, reply.text
    body = BytesIO(reply.content)

    def number():
        return int.from_bytes(body.read(4), "big")

    results = [(number(), body.read(number()), body.read(number())) for _ in operations]
    assert body.read() == b""
    return results


@pytest.fixture
def http(node):
    with node.connect() as client:
        yield client


@pytest.fixture
def key(unique):
    return unique.encode()


def test_operations_run_in_order_and_answer_as_single_calls_do(http, key):
    value = bytes(range(256))
    absent, created, read = run(
        http, operation(b"G", key), operation(b"P", key, value), operation(b"G", key)
    )
    single = http.get(f"/v1/kv/{key.decode()}")
    etag = single.headers["ETag"].encode()

    assert single.content == value
    assert (absent, created, read) == ((404, b"", b""), (201, etag, b""), (200, etag, value))
    assert run(http, operation(b"D", key), operation(b"G", key)) == [(204, b"", b""), absent]


def test_each_condition_fails_alone(http, key):
    ((_, first, _),) = run(http, operation(b"P", key, b"1"))
    unchanged, replaced, stale, taken, read = run(
        http,
        operation(b"G", key, if_none_match=first),
        operation(b"P", key, b"2", if_match=first),
        operation(b"P", key, b"3", if_match=first),
        operation(b"P", key, b"4", if_none_match=b"*"),
        operation(b"G", key),
    )

    assert unchanged == (304, first, b"")
    assert read == (200, replaced[1], b"2")
    assert stale[:2] == taken[:2] == (412, replaced[1])
    assert json.loads(stale[2])["code"] == "etag_mismatch"


def test_a_bad_key_or_value_fails_alone(http, key):
    ok(http.put(f"/v1/tables/kv/items/{key.decode()}", json={"value": 7}))
    results = run(
        http,
        operation(b"P", b"\xff", b"not text"),
        operation(b"G", b""),
        operation(b"P", key, bytes(409_601)),
        operation(b"G", key),
        operation(b"P", key, b""),
    )

    assert [status for status, _, _ in results] == [400, 400, 413, 400, 204]
    assert "UTF-8" in json.loads(results[0][2])["detail"]
    assert "is a number" in json.loads(results[3][2])["detail"]


@pytest.mark.parametrize(
    ("tail", "status", "cause"),
    [
        (b'{"operations": []}', 400, "operations[1]: it starts with the byte 123"),
        (operation(b"P", b"k", b"value")[:-1], 400, "the body ends"),
        (b"G\xff\xff\xff\xff", 400, "the body ends"),
        (operation(b"D", b"k", b"value"), 400, "only a put takes a value"),
        (operation(b"G", b"k") * 1000, 413, "up to 1000 operations"),
    ],
    ids=["json", "short", "huge", "value", "many"],
)
def test_a_malformed_body_runs_nothing(http, key, tail, status, cause):
    reply = http.post(PATH, content=operation(b"P", key, b"1") + tail)

    assert_problem(reply, status, "too_large" if status == 413 else "invalid_request", cause)
    assert run(http, operation(b"G", key))[0][0] == 404


def test_a_kept_reply_is_replayed_and_leaves_out_values_past_its_limit(http, key):
    operations = [operation(b"P", key, bytes(400_000)), *[operation(b"G", key)] * 30]
    headers = {"Idempotency-Key": key.decode()}
    results = run(http, *operations, headers=headers)

    assert [status for status, _, _ in results] == [201] + [200] * 23 + [413] * 7
    assert run(http, *operations, headers=headers) == results
