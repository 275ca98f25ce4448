"""Jobs whose history is read afterwards. The first argument chooses one."""

import itertools
import sys
import time

import ray  # type: ignore[import-not-found]


class Counter:
    def add(self) -> None:
        print("the actor counts")


def fine(number: int) -> None:
    print("shard", number, "is fine")


def broken() -> None:
    print("reading shard 7")
    raise ValueError("bad shard 7")


def succeed() -> None:
    """Run an actor and two tasks on a worker."""
    counter = ray.remote(Counter).options(num_cpus=0.1).remote()
    ray.get(counter.add.remote())
    ray.get([ray.remote(fine).options(num_cpus=0.1).remote(n) for n in range(2)])


def fail() -> None:
    succeed()
    own = {"env_vars": {"OF_THE_TASK": "planted-" + "in-a-task"}}
    task = ray.remote(broken).options(num_cpus=0.1, max_retries=0, runtime_env=own)
    ray.get(task.remote())


def tick(who: str) -> None:
    for number in itertools.count():
        print(who, "tick", number, "at", time.time(), flush=True)
        time.sleep(1)


def hold() -> None:
    """Print a line each second, in a task and in the driver, until both are killed."""
    task = ray.remote(tick).options(max_retries=0).remote("task")
    print("holding", task, flush=True)
    tick("driver")


def flood() -> None:
    """Print as many MiB as the second argument says, in a driver that needs no worker."""
    for mebibyte in range(int(sys.argv[2])):
        lines = (f"{mebibyte:5} {n:5} loss {hash((mebibyte, n, 0.5)):x}".ljust(127, ".") for n in range(8192))
        print("\n".join(lines))
        time.sleep(float(sys.argv[3]))
    print("the flood has ended")


if sys.argv[1] != "flood":
    ray.init()
{"succeed": succeed, "fail": fail, "hold": hold, "flood": flood}[sys.argv[1]]()
