"""`roamkv verify`, on stopped folders and on running regions."""

import shutil
import threading

import pytest

from checks import assert_problem, create_table, ok, put_items, read_list
from harness import REGIONS, run_roamkv, wait_for


def verify(*nodes):
    return run_roamkv("verify", *(word for node in nodes for word in ("--url", node.url)))


def fill(node, count):
    for start in range(0, count, 1000):
        keys = range(start, min(start + 1000, count))
        put_items(node.http, "kv", [{"key": f"k{n}", "value": f"value {n}"} for n in keys])


def flip(file, offset):
    contents = bytearray(file.read_bytes())
    contents[offset] ^= 4
    file.write_bytes(contents)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_folder_is_checked_without_being_changed_and_damage_is_placed(make_node, tmp_path):
    node = make_node()
    fill(node, 500)
    in_use = run_roamkv("verify", node.data_dir)
    assert (in_use.returncode, "in use" in in_use.stderr) == (3, True)

    node.restart()
    ok(node.http.put("/v1/kv/last", content="only in the journal"))
    node.kill()
    before = contents(node.data_dir)
    result = run_roamkv("verify", node.data_dir)
    assert (result.returncode, "501 commits" in result.stdout) == (0, True), result
    assert contents(node.data_dir) == before

    database = before["checkpoint.mdb"]
    value = database.index(b"value 250")
    for name, offset, cause in [
        ("checkpoint.mdb", value, "the entry at or next to key"),
        ("checkpoint.mdb", value // 4096 * 4096, f"page {value // 4096}: it is not the page"),
        ("checkpoint.mdb", value // 4096 * 4096 + 12, "checkpoint.mdb"),
        ("journal-0000000001", 1200, "journal-0000000001 at offset 1024"),
        ("identity", 14, "identity at offset 0"),
    ]:
        flip(node.data_dir / name, offset)
        result = run_roamkv("verify", node.data_dir)
        assert (result.returncode, cause in result.stderr) == (1, True), result
        flip(node.data_dir / name, offset)

    assert run_roamkv("verify", tmp_path / "absent").returncode == 3
    assert not (tmp_path / "absent").exists()


def test_a_streams_files_outlast_a_restart_and_are_checked(make_node):
    node = make_node()
    for number in range(8):
        ok(node.http.put(f"/v1/kv/{number}", content=bytes([number]) * 300_000))
    node.restart()
    records = read_list(node.http, "/v1/tables/kv/stream")
    assert [record["keys"]["key"] for record in records] == list("01234567")

    node.kill()
    file = min(node.data_dir.glob("bulk-*"))
    assert run_roamkv("verify", node.data_dir).returncode == 0
    flip(file, 100_000)
    assert f"{file.name} at offset 0" in run_roamkv("verify", node.data_dir).stderr
    file.unlink()
    assert f"{file.name} is missing" in run_roamkv("verify", node.data_dir).stderr


def test_writes_in_flight_raise_no_false_alarm(make_cluster):
    cluster = make_cluster(proxied=True)
    tokyo = cluster.nodes[0]
    table = create_table(tokyo.http, "counters")
    fill(tokyo, 5000)
    cluster.delay(rtt_ms=20)
    is_done = threading.Event()

    def write(node):
        with node.connect() as http:
            turn = 0
            while not is_done.is_set():
                turn += 1
                add = {"update": "ADD n :n", "values": {":n": 1}}
                ok(http.patch(f"{table}/items/c{turn % 5}", json=add))
                ok(http.put(f"/v1/kv/brief-{node.region}-{turn}", content="x"))
                ok(http.delete(f"/v1/kv/brief-{node.region}-{turn - 1}"))

    def has_met_a_changing_key():
        result = verify(*cluster)
        assert result.returncode == 0, result
        return "too often to tell" in result.stdout

    writers = [threading.Thread(target=write, args=[node]) for node in cluster]
    for writer in writers:
        writer.start()
    try:
        wait_for(has_met_a_changing_key, "a key to change while it is compared")
    finally:
        is_done.set()
        for writer in writers:
            writer.join()

    cluster.settle()
    result = verify(*cluster)
    assert (result.returncode, result.stdout.endswith("3 regions: 0 differ\n")) == (0, True)


def test_each_key_that_differs_is_named(make_cluster, tmp_path):
    """Two copies of a cluster take different writes, and one region of each is then compared."""
    cluster = make_cluster(REGIONS[:2], proxied=True)
    tokyo, virginia = cluster
    fill(tokyo, 5000)
    cluster.settle()

    def stop_and_copy(name):
        for node in cluster:
            node.stop()
            shutil.copytree(node.data_dir, tmp_path / name / node.region)

    def put_back(name, node):
        shutil.rmtree(node.data_dir)
        shutil.copytree(tmp_path / name / node.region, node.data_dir)

    stop_and_copy("common")
    for fork in ("one", "two"):
        for node in cluster:
            put_back("common", node)
        cluster.start()
        ok(tokyo.http.put("/v1/kv/k77", content=fork))
        ok(tokyo.http.put(f"/v1/kv/only-{fork}", content=fork))
        cluster.settle()
        stop_and_copy(fork)

    put_back("one", tokyo)
    cluster.cut()
    tokyo.start()
    virginia.start()
    result = verify(tokyo, virginia)
    assert result.returncode == 1, result
    assert sorted(result.stdout.splitlines()) == [
        "compared 5002 keys in 2 regions: 3 differ",
        'differs: kv ["k77"]: tokyo has version A, virginia has version B',
        'differs: kv ["only-one"]: tokyo has version A, virginia lacks it',
        'differs: kv ["only-two"]: tokyo lacks it, virginia has version B',
    ]


def test_a_comparison_that_cannot_be_made_is_not_clean(cluster, make_node):
    tokyo = cluster.nodes[0]
    stranger = make_node()
    for nodes, cause in [((tokyo, tokyo), "two URLs lead to"), ((tokyo, stranger), "another")]:
        result = verify(*nodes)
        assert (result.returncode, cause in result.stderr) == (2, True), result

    stranger.stop()
    assert verify(tokyo, stranger).returncode == 3
    assert run_roamkv("verify").returncode == 2


@pytest.mark.parametrize(
    ("body", "cause"),
    [({"from": "text"}, "from"), ({"to": {"$binary": "AAAA" * 4000}}, "at most 9216 bytes")],
)
def test_a_bad_request_for_a_digest_is_refused(node, body, cause):
    assert_problem(node.http.post("/v1/digest", json=body), 400, "invalid_request", cause)
