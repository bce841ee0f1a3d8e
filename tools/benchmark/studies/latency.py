"""Latency when requests arrive on a schedule, whatever the server is doing."""

import os
import time
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from benchmark import servers
from benchmark.finding import Finding, percentile, tail_latency
from benchmark.plan import Plan
from benchmark.servers import Deployment

ALLOWANCE_MS = 2
PEAK_SECONDS = 5
IDLE_SYNC_SECONDS = 0.1
SYNC_BYTES = 4096


def time_syncs(folder: Path, seconds: float) -> list[float]:
    times_ms = []
    end = time.perf_counter() + seconds
    with (folder / "syncs").open("wb", buffering=0) as file:
        while (start := time.perf_counter()) < end:
            os.pwrite(file.fileno(), bytes(SYNC_BYTES), 0)
            os.fdatasync(file.fileno())
            times_ms.append((time.perf_counter() - start) * 1000)
    return times_ms


def half_of_peak(plan: Plan, target: Deployment, **options: object) -> int:
    seconds = min(PEAK_SECONDS, plan.duration_seconds)
    return int(plan.load(target, duration=seconds, **options)["operations_per_second"] / 2)


def measure_floor(plan: Plan, rate: int) -> Finding:
    """The p99 of the sync that a request would find under way, with no store on the machine."""
    with (
        plan.folder() as folder,
        servers.empty_server(plan.programs, folder) as server,
        plan.loading(server, workload="read", rate=rate),
    ):
        syncs_ms = sorted(time_syncs(folder, plan.duration_seconds))

    elapsed_ms = list(accumulate(syncs_ms))
    p99_ms = syncs_ms[bisect_left(elapsed_ms, 0.99 * elapsed_ms[-1])]
    remark = f"p50 {percentile(syncs_ms, 50):.2f} ms, while it answers {rate:,} a second"
    return Finding("p99 of a bare sync, beside the empty server", p99_ms, "ms", None, remark)


def measure_peer(plan: Plan) -> Finding:
    with plan.folder() as folder, servers.peer(folder, nodes=1) as peer:
        plan.preload(peer, workload="write")
        rate = half_of_peak(plan, peer, workload="write")
        figures = plan.load(peer, workload="write", rate=rate, seed=2)
    return tail_latency("p99 of the peer's SET at half of its peak", figures)


def measure(plan: Plan) -> Iterator[Finding]:
    rates = {}
    with plan.folder() as folder, servers.roamkv(plan.programs, folder, nodes=1) as node:
        syncs_ms = time_syncs(folder, IDLE_SYNC_SECONDS)
        sync_ms = percentile(syncs_ms, 50)
        yield Finding("One sync, idle", sync_ms, "ms", None, f"p99 {percentile(syncs_ms, 99):.2f}")

        plan.preload(node, workload="write")
        for workload in ("write", "read"):
            rates[workload] = half_of_peak(plan, node, workload=workload)
            figures = plan.load(node, workload=workload, rate=rates[workload], seed=2)
            yield tail_latency(
                f"p99 of {workload}s at half of peak", figures, ALLOWANCE_MS + sync_ms
            )

        # Removing the node's files would hold up the disk.
        yield measure_floor(plan, rates["write"])

    yield measure_peer(plan)
