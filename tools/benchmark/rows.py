"""What is measured, and against what."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmark import etcd, servers


@dataclass(frozen=True)
class System:
    name: str
    # Takes the folder of built programs, and an empty folder for data.
    start: Callable[[Path, Path], AbstractContextManager[servers.Deployment]]
    defers_work: bool = False  # until it has had no write for some seconds
    is_preloaded: bool = True
    is_measured_once: bool = False


@dataclass(frozen=True)
class Rival:
    system: System
    target: float | None = None  # the most that RoamKV's CPU per operation should be, as a multiple
    workload: str | None = None  # if it is not the row's


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    workload: str  # of roamkv-load
    subject: System
    rivals: tuple[Rival, ...]
    # The workload whose preload serves this row and its neighbours. With none, each run has new
    # servers and preloads them itself, which is how it learns the etags.
    preload: str | None = None
    writes: bool = True

    @property
    def systems(self) -> list[System]:
        return [self.subject, *(rival.system for rival in self.rivals)]

    def workload_of(self, system: System) -> str:
        own = [rival.workload for rival in self.rivals if rival.system == system]
        return next(filter(None, own), self.workload)


ONE_REGION = System("RoamKV", partial(servers.roamkv, nodes=1), defers_work=True)
STREAMLESS = System("RoamKV", servers.streamless_roamkv, defers_work=True)
THREE_REGIONS = System("RoamKV", partial(servers.roamkv, nodes=3), defers_work=True)
PEER = System("peer", lambda _, data: servers.peer(data, nodes=1))
REPLICATED_PEER = System("peer, two replicas", lambda _, data: servers.peer(data, nodes=3))
EMPTY_SERVER = System("empty server", servers.empty_server, is_preloaded=False)
# A preload would take it minutes, and starting empty only helps it.
ETCD = System("etcd", etcd.etcd, is_preloaded=False, is_measured_once=True)
DYNAMODB_INTERFACE = System("RoamKV", servers.keyed_roamkv, defers_work=True)
NATIVE_INTERFACE = System("native interface", servers.keyed_roamkv, defers_work=True)

ROWS = (
    Row(
        name="write",
        title="Conditional durable write with a change record",
        workload="conditional-write",
        subject=ONE_REGION,
        rivals=(Rival(PEER, target=0.5), *([Rival(ETCD)] if etcd.is_installed() else [])),
    ),
    Row(
        name="replicated",
        title="Conditional durable write on three nodes, all summed",
        workload="conditional-write",
        subject=THREE_REGIONS,
        rivals=(Rival(REPLICATED_PEER, target=0.5),),
    ),
    Row(
        name="read",
        title="Single read",
        workload="read",
        subject=STREAMLESS,
        rivals=(Rival(EMPTY_SERVER, target=1.4), Rival(PEER)),
        preload="write",
        writes=False,
    ),
    Row(
        name="write-batch",
        title="Plain durable writes, 100 per request, beside pipelined SET",
        workload="write-batch",
        subject=STREAMLESS,
        rivals=(Rival(PEER, target=1.0, workload="write"),),
        preload="write",
    ),
    Row(
        name="read-batch",
        title="Reads, 100 per request, beside pipelined GET",
        workload="read-batch",
        subject=STREAMLESS,
        rivals=(Rival(PEER, target=0.5, workload="read"),),
        preload="write",
        writes=False,
    ),
    Row(
        name="write-json",
        title="Plain durable writes, 100 per request as JSON, beside pipelined SET",
        workload="write-json",
        subject=STREAMLESS,
        rivals=(Rival(PEER, workload="write"),),
        preload="write",
    ),
    Row(
        name="read-json",
        title="Reads, 100 per request as JSON, beside pipelined GET",
        workload="read-json",
        subject=STREAMLESS,
        rivals=(Rival(PEER, workload="read"),),
        preload="write",
        writes=False,
    ),
    Row(
        name="score",
        title="Submit a score",
        workload="score",
        subject=ONE_REGION,
        rivals=(Rival(PEER, target=1.5),),
        preload="score",
    ),
    Row(
        name="score-batch",
        title="Submit scores, 100 per request, beside pipelined ZADD",
        workload="score-batch",
        subject=ONE_REGION,
        rivals=(Rival(PEER, target=1.0, workload="score"),),
        preload="score",
    ),
    Row(
        name="rank",
        title="Look up a rank",
        workload="rank",
        subject=ONE_REGION,
        rivals=(Rival(PEER, target=1.5),),
        preload="score",
        writes=False,
    ),
    Row(
        name="rank-batch",
        title="Look up ranks, 100 per request, beside pipelined ZREVRANK",
        workload="rank-batch",
        subject=ONE_REGION,
        rivals=(Rival(PEER, target=0.5, workload="rank"),),
        preload="score",
        writes=False,
    ),
    Row(
        name="dynamodb-put",
        title="DynamoDB's PutItem with SigV4, over 512 HTTP/1.1 connections",
        workload="dynamodb-put",
        subject=DYNAMODB_INTERFACE,
        rivals=(Rival(NATIVE_INTERFACE, target=1.3, workload="item-put"),),
        preload="item-put",
    ),
    Row(
        name="dynamodb-get",
        title="DynamoDB's GetItem with SigV4, over 512 HTTP/1.1 connections",
        workload="dynamodb-get",
        subject=DYNAMODB_INTERFACE,
        rivals=(Rival(NATIVE_INTERFACE, target=1.3, workload="item-get"),),
        preload="item-put",
        writes=False,
    ),
    Row(
        name="dynamodb-query",
        title="DynamoDB's Query of 10 items with SigV4, over 512 HTTP/1.1 connections",
        workload="dynamodb-query",
        subject=DYNAMODB_INTERFACE,
        rivals=(Rival(NATIVE_INTERFACE, target=1.3, workload="item-query"),),
        preload="item-put",
        writes=False,
    ),
)
