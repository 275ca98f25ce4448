"""A Ray driver that starts and ends named pieces of work on request.

Each line of input is a JSON object: "verb" names a method of Driver, and the
rest are its arguments. Each gets one line of output that starts with MARK.
Nothing is ever retried, so work that Ray loses shows as an error.
"""

import importlib
import json
import socket
import sys
import threading
import time
import traceback
from typing import Any

import ray  # type: ignore[import-not-found]
from ray.autoscaler import sdk  # type: ignore[import-not-found]
from ray.experimental import internal_kv as kv  # type: ignore[import-not-found]

MARK = "reply: "
# Ray leaves a result of this size on the node that made it.
RESULT_BYTES = 1 << 20


def hold(name: str, index: int) -> bytes:
    """Record where this task runs, and keep running until told to finish."""
    kv._internal_kv_put(f"{name}/{index}", socket.gethostname())
    while not kv._internal_kv_exists(f"{name}/finish"):
        time.sleep(0.3)
    return bytes(RESULT_BYTES)


def step() -> tuple[str, bytes]:
    """Work for a few seconds, and say where, in a result that stays on the node."""
    time.sleep(3)
    return socket.gethostname(), bytes(RESULT_BYTES)


class Stream(threading.Thread):
    """Keeps a number of short tasks submitted, and counts those that Ray loses."""

    def __init__(self, count: int) -> None:
        super().__init__(daemon=True)
        self.count = count
        self.stopping = False
        self.hosts: list[str] = []
        self.errors: list[str] = []

    def run(self) -> None:
        """Submit tasks until told to stop, and then wait for the last."""
        task = ray.remote(max_retries=0)(step)
        running: list[Any] = []
        while running or not self.stopping:
            if not self.stopping:
                running += [task.remote() for _ in range(self.count - len(running))]
            done, running = ray.wait(running)
            try:
                self.hosts.append(ray.get(done.pop())[0])
            except ray.exceptions.RayError as error:
                self.errors.append(str(error))


class Resident:
    """An actor that does nothing but stay."""

    def host(self) -> str:
        """Return the name of the actor's Pod."""
        return socket.gethostname()


class Driver:
    """Holds the references that keep work alive."""

    def __init__(self) -> None:
        self.task = ray.remote(max_retries=0)(hold)
        self.resident = ray.remote(max_restarts=0)(Resident)
        self.results: dict[str, list[Any]] = {}
        self.actors: dict[str, Any] = {}
        self.groups: dict[str, Any] = {}
        self.slices: list[Any] = []
        self.streams: dict[str, Stream] = {}

    def tasks(self, name: str, count: int, options: dict[str, Any]) -> None:
        """Submit tasks that run until finish."""
        task = self.task.options(**options)
        self.results[name] = [task.remote(name, i) for i in range(count)]

    def actor(self, name: str, options: dict[str, Any] | None = None) -> None:
        """Start an actor. Without options it takes one CPU."""
        self.actors[name] = self.resident.options(**options or {"num_cpus": 1}).remote()

    def choosy(self, name: str) -> None:
        """Start an actor whose strategy, which the GCS does not list, suits no node."""
        strategies = ray.util.scheduling_strategies
        nowhere = strategies.NodeLabelSchedulingStrategy({"zone": strategies.In("none")})
        self.actor(name, {"num_cpus": 1, "scheduling_strategy": nowhere})

    def churn(self, name: str, count: int) -> None:
        """Keep so many short tasks of one CPU submitted, until the driver ends."""
        nap = ray.remote(num_cpus=1)(lambda: time.sleep(0.2))

        def feed() -> None:
            results: list[Any] = []
            while True:
                results += [nap.remote() for _ in range(count - len(results))]
                _, results = ray.wait(results)

        threading.Thread(target=feed, name=name, daemon=True).start()

    def stream(self, name: str, count: int) -> None:
        """Keep so many tasks of a few seconds submitted, until release."""
        self.streams[name] = Stream(count)
        self.streams[name].start()

    def slice(self, name: str, topology: str, generation: str) -> None:
        """Reserve a TPU slice as Ray Train does: its first host, then all by its name."""
        tpu = importlib.import_module("ray.util.tpu")
        self.slices.append(tpu.slice_placement_group(topology, generation))
        self.groups[name] = self.slices[-1].placement_group

    def group(self, name: str, strategy: str, count: int) -> None:
        """Reserve bundles of one CPU each."""
        self.groups[name] = ray.util.placement_group([{"CPU": 1}] * count, strategy)

    def request(self, count: int) -> None:
        """Ask for a cluster of at least so many CPUs."""
        sdk.request_resources(num_cpus=count)

    def hosts(self, name: str) -> list[str]:
        """Return the Pod of each part of the work, or nothing while a part waits."""
        if name in self.streams:
            return list(self.streams[name].hosts)
        if name in self.actors:
            ready, _ = ray.wait([self.actors[name].host.remote()], timeout=1)
            return list(ray.get(ready))
        if name in self.groups:
            table = ray.util.placement_group_table(self.groups[name])
            if table["state"] != "CREATED":
                return []
            pods = {n["NodeID"]: n["NodeManagerHostname"] for n in ray.nodes()}
            return [pods[node] for node in table["bundles_to_node_id"].values()]
        count = len(self.results[name])
        found = [kv._internal_kv_get(f"{name}/{i}") for i in range(count)]
        return [pod.decode() for pod in found] if all(found) else []

    def finish(self, name: str) -> None:
        """Let tasks return, and leave their results where they are."""
        kv._internal_kv_put(f"{name}/finish", "yes")
        results = self.results[name]
        ray.wait(results, num_returns=len(results), fetch_local=False)

    def release(self, name: str) -> None:
        """End the work. Fail if a task or its result was lost."""
        if name in self.streams:
            stream = self.streams[name]
            stream.stopping = True
            stream.join()
            if stream.errors:
                raise ValueError(f"{len(stream.errors)} tasks were lost: {stream.errors[0]}")
        elif name in self.actors:
            ray.kill(self.actors.pop(name))
        elif name in self.groups:
            ray.util.remove_placement_group(self.groups.pop(name))
        else:
            self.finish(name)
            if any(len(r) != RESULT_BYTES for r in ray.get(self.results.pop(name))):
                raise ValueError(f"a result of {name} is damaged")

    def cancel(self, name: str) -> None:
        """Withdraw tasks that still wait."""
        for result in self.results.pop(name):
            ray.cancel(result)


def main() -> None:
    """Serve requests until the input ends."""
    ray.init(address="auto", logging_level="ERROR", log_to_driver=False)
    driver = Driver()
    for line in sys.stdin:
        arguments = json.loads(line)
        try:
            reply = {"hosts": getattr(driver, arguments.pop("verb"))(**arguments)}
        except Exception:  # noqa: BLE001 - the test shows whatever went wrong.
            reply = {"error": traceback.format_exc()}
        print(f"\n{MARK}{json.dumps(reply)}", flush=True)


if __name__ == "__main__":
    main()
