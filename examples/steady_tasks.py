"""Keep two workers busy with tasks that Ray may not retry, until both run the new release.

`make demo` runs it during a rolling update that sets the workers' variable RELEASE to 2. A lost task ends it with an error.
"""

import os
import socket
import time
from typing import Any

import ray  # type: ignore[import-not-found]

WORKERS = 2


def work() -> tuple[str, str]:
    """Take a few seconds, and return the Pod's name and release."""
    time.sleep(3)
    return socket.gethostname(), os.environ.get("RELEASE", "1")


def main() -> None:
    """Submit a task whenever one ends."""
    ray.init(address="auto", logging_level="ERROR")
    task = ray.remote(max_retries=0)(work)
    running: list[Any] = []
    releases: dict[str, str] = {}
    count = 0
    while (wanted := list(releases.values()).count("2") < WORKERS) or running:
        if wanted:
            running += [task.remote() for _ in range(WORKERS - len(running))]
        done, running = ray.wait(running)
        pod, release = ray.get(done[0])
        count += 1
        if pod not in releases:
            releases[pod] = release
            print(f"tasks run on {pod}, which has release {release}", flush=True)
    print(f"tasks: {count} ran, and none was lost")


if __name__ == "__main__":
    main()
