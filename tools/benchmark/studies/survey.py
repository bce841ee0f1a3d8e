"""Each interface, and shapes of data that nothing was tuned for, against a plainer twin."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from benchmark import api, servers
from benchmark.finding import Finding, cost
from benchmark.plan import Figures, Plan
from benchmark.servers import Deployment

SECONDS = 2
LARGE_BYTES = 400_000
LONG_KEY = "/v1/kv/" + "k" * 2000 + "%P"
ITEM = '{"level":%#%#,"gold":%#%#%#%#,"online":true,"notes":"%*"}'
NEVER = [{"dynamodb": {"NewImage": {"level": {"N": [{"numeric": [">", 99]}]}}}}]

# What each further byte should cost: a socket's copy for a read. A write also compresses it, and
# copies it to the journal and to the database.
READ_US_PER_BYTE = 0.001
WRITE_US_PER_BYTE = 0.005
FILTER_US = 0.2

ONE_NODE = partial(servers.roamkv, nodes=1)

Options = dict[str, object]


@dataclass(frozen=True)
class Shape:
    name: str
    options: Options
    twin: str | None = None  # it should cost what that shape does, and `extra_us`
    extra_us: float = 0
    preload: Options = field(default_factory=dict)  # where it differs from `options`
    start: Callable[[Path, Path], AbstractContextManager[Deployment]] = ONE_NODE
    handlers: int = 0
    has_floor: bool = False  # it may also cost as much more as it costs the empty server


def kv_shapes(verb: str, method: str, byte_us: float) -> list[Shape]:
    plain: Options = {"workload": verb.lower()}
    single = plain | {"connections": 512, "in_flight": 1}
    large = plain | {"value_bytes": LARGE_BYTES, "keys": 200, "in_flight": 4}
    put: Options = {"method": "PUT", "body": "%S"}
    long = (put if method == "PUT" else {}) | {"path": LONG_KEY, "keys": 20_000}
    lone = f"{verb}, 512 connections with one request each"
    return [
        Shape(verb, plain),
        Shape(lone, single),
        Shape(f"{verb} over TLS", plain, verb, start=servers.tls_roamkv),
        Shape(f"{verb} over HTTP/1.1, with a key", plain, lone, start=servers.keyed_roamkv),
        Shape(
            f"{verb}, 10,000 connections", single | {"connections": 10_000}, lone, has_floor=True
        ),
        Shape(f"{verb}, one hot key", plain | {"keys": 1}, verb),
        Shape(f"{verb}, keys of 2 KB", long, verb, 2000 * byte_us, preload=put, has_floor=True),
        Shape(f"{verb}, values of 400 KB", large, verb, LARGE_BYTES * byte_us),
    ]


def table_shapes(keys: int) -> list[Shape]:
    table = "/v1/tables/survey"
    spread: Options = {"method": "PUT", "path": f"{table}/items/%G/%P", "body": ITEM}
    crowded = spread | {"path": f"{table}/items/all/%P", "keys": keys}

    def query(guild: str, first: str) -> Options:
        values = {":g": guild, ":p": first}
        body = {"key_condition": "guild = :g AND player >= :p", "values": values, "limit": 10}
        return {"method": "POST", "path": f"{table}/query", "body": json.dumps(body)}

    put, ten, whole = "Put an item", "Query 10 items", f"a partition of {keys:,}"
    watched = f"{put}, 1 handler that filters it out"
    shapes = [
        Shape(put, spread),
        Shape(f"{put}, {whole}", crowded, put),
        Shape(ten, query("%G", "a"), preload=spread),
        Shape(f"{ten}, {whole}", query("all", "%P") | {"keys": keys}, ten, preload=crowded),
        Shape(watched, spread, handlers=1),
        Shape(f"{put}, 100 such handlers", spread, watched, 99 * FILTER_US, handlers=100),
    ]
    for call in ("put", "get"):
        native = f"An item's {call} over HTTP/1.1, with a key"
        keyed = partial(Shape, start=servers.keyed_roamkv)
        shapes.append(keyed(native, {"workload": f"item-{call}"}))
        shapes.append(
            keyed(f"DynamoDB's {call.title()}Item", {"workload": f"dynamodb-{call}"}, native)
        )
    return shapes


def define_table(url: str, handlers: int) -> None:
    keys = {"partition_key": {"name": "guild"}, "sort_key": {"name": "player"}}
    api.call(url, "PUT /v1/tables/survey", keys | {"stream": "new" if handlers else None})
    api.call(url, "PUT /v1/scripts/nothing", b"return")
    for number in range(handlers):
        handler = {"table": "survey", "script": "nothing", "filters": NEVER}
        api.call(url, f"PUT /v1/handlers/watcher-{number}", handler)


def options_of(plan: Plan, shape: Shape) -> Options:
    seconds = min(SECONDS, plan.duration_seconds)
    return {"keys": plan.keys // 20, "duration": seconds} | shape.options


def measure_floor_us(plan: Plan, shape: Shape, twin: Shape) -> float:
    """What the shape adds in nghttp2 and the kernel alone."""
    with plan.folder() as folder, servers.empty_server(plan.programs, folder) as server:
        plain, shaped = (plan.load(server, **options_of(plan, each)) for each in (twin, shape))
    return max(0, shaped["server_cpu_us"] - plain["server_cpu_us"])


def measure_shape(plan: Plan, shape: Shape) -> Figures:
    options = options_of(plan, shape)
    with plan.folder() as folder, shape.start(plan.programs, folder) as node:
        if "path" in options:
            define_table(node.urls[0], shape.handlers)
        plan.preload(node, **options | shape.preload)
        return plan.load(node, seed=2, **options)


def measure_shapes(plan: Plan, shapes: list[Shape]) -> Iterator[Finding]:
    named = {shape.name: shape for shape in shapes}
    costs_us: dict[str, float] = {}
    for shape in shapes:
        figures = measure_shape(plan, shape)
        costs_us[shape.name] = figures["server_cpu_us"]
        if shape.twin is None:
            yield cost(shape.name, figures)
            continue

        floor_us = measure_floor_us(plan, shape, named[shape.twin]) if shape.has_floor else 0
        yield cost(shape.name, figures, costs_us[shape.twin] + shape.extra_us + floor_us)


def measure(plan: Plan) -> list[Finding]:
    shapes = kv_shapes("Read", "GET", READ_US_PER_BYTE)
    shapes += kv_shapes("Write", "PUT", WRITE_US_PER_BYTE)
    shapes += table_shapes(plan.keys)
    findings = measure_shapes(plan, shapes)
    return sorted(findings, key=lambda each: -each.value / each.target if each.target else 0)
