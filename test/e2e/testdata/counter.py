"""Print a line for each run of a job, which reports with GET /NAME.

GET /NAME?hold is answered only once the file /tmp/NAME exists.
"""

import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    """Counts a run, and holds it if it asks."""

    def do_GET(self) -> None:
        """Answer one run."""
        name, _, hold = self.path.lstrip("/").partition("?")
        print(f"run of {name}\n", end="", flush=True)
        while hold and not Path("/tmp", name).exists():
            time.sleep(0.1)
        self.send_response_only(HTTPStatus.NO_CONTENT)
        self.end_headers()


if __name__ == "__main__":
    ThreadingHTTPServer(("", 8000), Handler).serve_forever()
