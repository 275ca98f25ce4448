"""Drain one node of Ray, and have Serve leave it. The arguments are the GCS, the node and the deadline."""

import gc
import glob
import importlib
import sys
import time
from typing import Any

address, node, deadline_ms = sys.argv[1], sys.argv[2], int(float(sys.argv[3]) * 1000)
IDLE, PREEMPTION = 1, 2
NO_WORK = (b"ray::IDLE", b"ray::DashboardAgent", b"ray::RuntimeEnvAgent")
SERVE = (b"ray::ServeReplica", b"ray::ProxyActor")
# Services take this many seconds to stop sending new connections to a Pod.
ENDPOINT_DELAY = 3


# Ray gives each of its worker processes the title of its task or actor.
def runs(*titles: bytes) -> bool:
    for path in glob.glob("/proc/[0-9]*/cmdline"):
        try:
            with open(path, "rb") as file:
                title = file.read()
        except OSError:
            continue
        if title.startswith(titles) and not title.startswith(NO_WORK):
            return True
    return False


# Serve can move replicas off draining nodes, but never asks Ray which those are. This runs in its controller.
def announce_drain(controller: Any) -> None:
    cache = controller.cluster_node_info_cache
    draining = cache.get_draining_nodes()
    draining = {n: draining[n] for n in cache.get_alive_node_ids() if n in draining}
    draining[node] = deadline_ms
    cache.get_draining_nodes = draining.copy


# This runs in the node's proxy. A client that keeps its connection then opens the next to another Pod.
def end_keep_alive(_proxy: Any) -> None:
    server = importlib.import_module("uvicorn").Server
    for found in gc.get_objects():
        if type(found) is server:
            found.config.encoded_headers.append((b"connection", b"close"))


def has_requests(proxy: Any) -> bool:
    return any(p and p._ongoing_requests for p in (proxy.http_proxy, proxy.grpc_proxy))


def call(actor: Any, function: Any) -> Any:
    return ray.get(actor.__ray_call__.remote(function))


def leave_serve() -> None:
    earliest = time.time() + ENDPOINT_DELAY
    controller = ray.get_actor("SERVE_CONTROLLER_ACTOR", "serve")
    call(controller, announce_drain)
    proxy = ray.get(controller.get_proxies.remote()).get(node)
    if proxy is None:
        return
    call(proxy, end_keep_alive)
    # Serve itself would keep the proxy for 30 s, which is the whole of a default grace period.
    while time.time() < earliest or runs(SERVE[0]) or call(proxy, has_requests):
        time.sleep(0.2)
    ray.kill(proxy)


was_busy = runs(b"ray::")
ray = importlib.import_module("ray")
gcs = ray._raylet.GcsClient(address=address)
WHY = "its Pod is being deleted"
if not was_busy and gcs.drain_node(node, IDLE, WHY, 0)[0]:
    sys.exit()

# A draining raylet exits the moment that its last task ends, before it has counted that task's result among its
# objects. An object of ours, which it has had time to count, keeps it until then.
try:
    ray.init(address, namespace="_ray_internal_raykeeper", log_to_driver=False, logging_level="ERROR")
    anchor = ray.put(WHY)
    time.sleep(0.3)
finally:
    gcs.drain_node(node, PREEMPTION, WHY, deadline_ms)
if runs(*SERVE):
    leave_serve()
quiet = 0
while quiet < 3:
    quiet = 0 if runs(b"ray::") else quiet + 1
    time.sleep(0.2)
