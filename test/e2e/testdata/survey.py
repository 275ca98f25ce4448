"""Print, as JSON, what Ray says about its live nodes, and run a task on each.

The arguments are the Pods that should be alive. Ray gets some time to agree;
judging the result is left to the caller.
"""

import json
import socket
import sys
import time
from typing import Any

import ray  # type: ignore[import-not-found]

TIMEOUT_SECONDS = 60


def live_nodes(expected: list[str]) -> list[dict[str, Any]]:
    """Return the live nodes once they are the expected ones, or time is up."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        nodes = [node for node in ray.nodes() if node["Alive"]]
        hosts = sorted(node["NodeManagerHostname"] for node in nodes)
        if hosts == sorted(expected) or time.monotonic() > deadline:
            return nodes
        time.sleep(0.5)


def where() -> str:
    """Return the name of the Pod that runs this task."""
    return socket.gethostname()


def main() -> None:
    """Print one line of JSON."""
    ray.init(address="auto", logging_level="ERROR", log_to_driver=False)
    nodes = live_nodes(sys.argv[1:])
    on_node = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy
    task = ray.remote(num_cpus=0)(where)
    pending = [
        task.options(scheduling_strategy=on_node(node["NodeID"], soft=False)).remote()
        for node in nodes
    ]
    ran_on = ray.get(pending, timeout=TIMEOUT_SECONDS)
    report = [
        {"taskRanOn": pod, "resources": node["Resources"]}
        for node, pod in zip(nodes, ran_on)
    ]
    print(json.dumps({"version": ray.__version__, "nodes": report}))


if __name__ == "__main__":
    main()
