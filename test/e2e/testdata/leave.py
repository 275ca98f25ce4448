"""Leave one kind of work behind in a cluster, or end it. The arguments are the kind, and "start" or "end"."""

import importlib
import sys

import ray  # type: ignore[import-not-found]

kind, starts = sys.argv[1], sys.argv[2] == "start"
ray.init(address="auto", namespace="left", logging_level="ERROR")
serve = importlib.import_module("ray.serve")


class Resident:
    """An actor, or a deployment, that does nothing."""

    def __call__(self) -> str:
        """Show that it has started."""
        return "here"


if kind == "actor" and starts:
    resident = ray.remote(Resident).options(name="resident", lifetime="detached").remote()
    ray.get(resident.__call__.remote())
elif kind == "actor":
    ray.kill(ray.get_actor("resident"))
elif starts:
    # With no replica, the application has no actor to show for itself.
    scaling = {"min_replicas": 0, "initial_replicas": 0, "max_replicas": 1}
    serve.run(serve.deployment(autoscaling_config=scaling)(Resident).bind(), name="app")
else:
    serve.delete("app")
