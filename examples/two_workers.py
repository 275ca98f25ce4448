"""Run a task on each of two Ray nodes, and print where they ran.

With raycluster.yaml applied:

    head=$(kubectl get raycluster example -o 'jsonpath={.status.head.podName}')
    kubectl exec -i "$head" -- python - < examples/two_workers.py
"""

import socket

import ray  # type: ignore[import-not-found]

TASKS = 2
TIMEOUT_SECONDS = 300


def sum_of_squares(limit: int) -> tuple[str, int]:
    """Return the host name, which is the Pod's name, and the sum below limit."""
    return socket.gethostname(), sum(n * n for n in range(limit))


def main() -> None:
    """Reserve a CPU on each of two nodes, and run a task on each."""
    ray.init(address="auto", logging_level="ERROR")
    group = ray.util.placement_group([{"CPU": 1}] * TASKS, strategy="STRICT_SPREAD")
    in_bundle = ray.util.scheduling_strategies.PlacementGroupSchedulingStrategy
    task = ray.remote(sum_of_squares)
    pending = [
        task.options(scheduling_strategy=in_bundle(group, i)).remote(1000 * (i + 1))
        for i in range(TASKS)
    ]
    for i, (pod, result) in enumerate(ray.get(pending, timeout=TIMEOUT_SECONDS)):
        print(f"task {i} returned {result} on {pod}")


if __name__ == "__main__":
    main()
