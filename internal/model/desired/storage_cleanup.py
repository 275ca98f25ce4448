"""Remove one cluster's keys from Redis."""

import contextlib
import importlib
import os
import sys
from urllib.parse import unquote, urlsplit


def verdict(text: str) -> None:
    """Tell the operator, in words that hold no credential."""
    with contextlib.suppress(OSError), open("/dev/termination-log", "w") as log:
        log.write(text)


address = os.environ.get("RAY_REDIS_ADDRESS", "").split(",")[0].strip()
if not address:
    print("RAY_REDIS_ADDRESS is not set, so the head stored nothing")
    sys.exit()

# Each verdict comes before its step: Ray aborts the process when it cannot connect.
verdict("the address of Redis is not host:port")
url = urlsplit(address if "://" in address else "redis://" + address)
options = {
    "host": url.hostname,
    "port": url.port or 6379,
    "use_ssl": url.scheme == "rediss",
    "password": os.environ.get("REDIS_PASSWORD") or unquote(url.password or ""),
    "storage_namespace": os.environ["RAY_external_storage_namespace"],
}
# Ray 2.39 has no such parameter.
if username := os.environ.get("REDIS_USERNAME") or unquote(url.username or ""):
    options["username"] = username

verdict("Ray cannot be imported in this image")
gcs_utils = importlib.import_module("ray._private.gcs_utils")

verdict("Redis cannot be reached, or refuses the credentials")
if not gcs_utils.cleanup_redis_storage(**options):
    verdict("Redis did not delete every key")
    sys.exit(1)
verdict("")
print("The keys are gone")
