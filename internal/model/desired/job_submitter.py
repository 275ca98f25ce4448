"""Submit one job to one Ray session, at most once, and print its log."""

from __future__ import annotations

import asyncio
import http.client
import importlib
import importlib.util
import json
import os
import re
import signal
import sys
import time
import urllib.parse
from typing import Any, NoReturn

RETRY, VERDICT = 1, 3  # Kubernetes starts another Pod only after the first.
PATIENCE = 300  # Seconds for which the dashboard may fail.
LOG_PATIENCE = 20  # Seconds for which the log of an ended job may stall.
SHORT_LOG = 1 << 20  # Characters up to which a log is fetched whole. The head holds it in memory for that.
ENDED = ("SUCCEEDED", "FAILED", "STOPPED")
REFUSALS = {
    401: "wants a token; give the submitter RAY_AUTH_MODE and RAY_AUTH_TOKEN",
    403: "refuses RAY_AUTH_TOKEN; give the submitter the token that the head started with",
}
ADDRESS = os.environ["RAY_DASHBOARD_ADDRESS"]
JOB_ID = os.environ["RAY_JOB_SUBMISSION_ID"]
JOB_PATH = "/api/jobs/" + urllib.parse.quote(JOB_ID, safe="")
REQUEST = os.environb[b"RAYKEEPER_JOB_REQUEST"]
TOKEN = os.environ.get("RAY_AUTH_TOKEN", "").strip()


def headers() -> dict[str, str]:
    found = {"User-Agent": "raykeeper"}
    if os.environ.get("RAY_AUTH_MODE", "").lower() == "token":
        token, path = TOKEN, os.environ.get("RAY_AUTH_TOKEN_PATH", "")
        if not token and os.path.isfile(path):
            with open(path, encoding="utf-8") as file:
                token = file.read().strip()
        if token:
            found["Authorization"] = "Bearer " + token
    return found


def hide(text: str) -> str:
    """The end of this log goes into status, and a job may print its environment."""
    return text.replace(TOKEN, "[token]") if len(TOKEN) >= 16 else text


def write(text: str) -> None:
    sys.stdout.buffer.write(hide(text).encode(errors="replace"))
    sys.stdout.buffer.flush()


def say(text: str) -> None:
    write(f"raykeeper: {text}\n")


def leave(code: int, reason: str) -> NoReturn:
    say(" ".join(hide(reason).split())[:1000])
    os._exit(code)  # Ray's threads and exit hooks must not hold the Pod.


def annotation(name: bytes) -> str | None:
    try:
        with open(os.environ["RAYKEEPER_ANNOTATIONS_FILE"], "rb") as annotations:
            for line in annotations:
                key, _, value = line.partition(b"=")
                if key == name:
                    return str(json.loads(value))
    except FileNotFoundError:
        pass  # The kubelet is swapping the file.
    return None


def check_dismissed() -> None:
    if annotation(b"raykeeper.io/dismissed") is not None:
        leave(VERDICT, f"the operator has given up on job {JOB_ID}; its RayJob says why")


def cause(error: Exception) -> str:
    """Return the end of an error, which may quote a traceback of Ray's."""
    text = re.split(r'\n  File ".*(?:\n    .*)*', str(error))[-1]
    return text.strip(" \n.") or type(error).__name__


class Head:
    """The dashboard of the only session that may get the job."""

    def __init__(self, session: str) -> None:
        self.session = session
        self.seen = False

    def call(self, path: str, body: bytes | None = None, timeout: float = 10) -> tuple[int, bytes]:
        """Make one request, a POST if it has a body, and return the reply's status and text."""
        connection = http.client.HTTPConnection(ADDRESS, timeout=timeout)
        try:
            connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json", **headers()})
            reply = connection.getresponse()
            return reply.status, reply.read()
        except http.client.HTTPException as error:
            raise OSError(cause(error)) from error
        finally:
            connection.close()

    def get(self, path: str) -> Any:
        """Return a reply, or None for 404, riding out failures."""
        start, told = time.monotonic(), False
        while True:
            check_dismissed()
            try:
                status, text = self.call(path)
                if status == 404 and path == JOB_PATH:
                    return None
                if status in REFUSALS:
                    leave(RETRY, f"the dashboard at {ADDRESS} {REFUSALS[status]}")
                if status != 200:
                    raise OSError(f"HTTP status {status}")
                return dict(json.loads(text))
            except (OSError, ValueError, TypeError) as error:
                problem = f"the dashboard at {ADDRESS} does not answer: {cause(error)}"
            if time.monotonic() - start > PATIENCE:
                leave(RETRY, problem)
            if not told and not self.seen:
                say(problem + "; waiting")
            told = True
            time.sleep(0.25)

    def check_session(self) -> None:
        found = self.get("/api/version").get("session_name") or ""
        if found != self.session:
            leave(VERDICT, f"the job belongs to {self.session}, but the head runs {found}")

    def job(self) -> Any:
        """Return the job, or None if it has never been seen."""
        job = self.get(JOB_PATH)
        self.check_session()
        if job is None and self.seen:
            leave(VERDICT, f"Ray no longer knows job {JOB_ID}")
        self.seen = job is not None
        return job


def await_session() -> str:
    session = os.environ.get("RAYKEEPER_SESSION")
    if session is None:
        say("waiting for the operator to record this head")
    while session is None:
        check_dismissed()
        time.sleep(0.05)
        session = annotation(b"raykeeper.io/submit")
    return session


def post(head: Head) -> None:
    status, text = head.call("/api/jobs/", REQUEST, PATIENCE)
    if status != 200:
        # These are the words of Ray's own client.
        raise RuntimeError(f"Request failed with status code {status}: {text.decode(errors='replace')}")


def post_with_uploads(head: Head) -> None:
    """Submit with Ray's client, which uploads and reads the local files that a runtime environment names."""
    try:
        client_type = importlib.import_module("ray.job_submission").JobSubmissionClient
    except ImportError as error:
        leave(VERDICT, f"the submitter's image needs ray[default]: {error}")

    def send(client: Any, method: str, path: str, **options: Any) -> Any:
        # An upload may lie between our own check and the POST. Ray sets no timeout.
        if method == "POST":
            head.check_session()
        options.setdefault("timeout", (10, PATIENCE))
        return client_type._do_request(client, method, path, **options)

    guarded = type("Client", (client_type,), {"_do_request": send})
    guarded("http://" + ADDRESS).submit_job(**json.loads(REQUEST))


def submit(head: Head) -> None:
    # Importing Ray takes longer than all the rest.
    may_name_files = json.loads(REQUEST).get("runtime_env", {}).keys() - {"env_vars"}
    send = post_with_uploads if may_name_files else post
    start = time.monotonic()
    while head.job() is None:
        try:
            send(head)
        except Exception as error:  # noqa: BLE001 (Ray's client raises many kinds)
            if head.job() is not None:
                return
            if not transient(error):
                leave(VERDICT, f"job {JOB_ID} was rejected: {cause(error)}")
            if time.monotonic() - start > PATIENCE:
                leave(RETRY, f"cannot submit job {JOB_ID}: {cause(error)}")
            say(f"submitting again after: {cause(error)}")
            time.sleep(1)
        else:
            head.seen = True
            say(f"submitted job {JOB_ID}")
            return
    say(f"job {JOB_ID} was submitted before")


def transient(error: Exception) -> bool:
    # The head passes on its agent's 400 inside a 500.
    codes = re.findall(r"Request failed with status code (\d+)", str(error))
    if codes:
        return not codes[-1].startswith("4") or codes[-1] in ("408", "429")
    # The errors of the requests package are OSErrors, as are those of a local file.
    return isinstance(error, OSError) and error.filename is None


class Log:
    """Ray streams a log from its start each time, so this counts what is printed."""

    def __init__(self, head: Head) -> None:
        self.head = head
        self.aiohttp: Any = importlib.import_module("aiohttp")
        self.printed = 0
        self.line_open = False
        self.job = head.job()
        self.began = self.progressed = time.monotonic()
        self.may_fetch = True

    def ended(self) -> bool:
        return self.job["status"] in ENDED

    def poll(self) -> None:
        check_dismissed()
        if not self.ended():
            self.job = self.head.job()
            self.progressed = time.monotonic()

    def stalled(self) -> float:
        return time.monotonic() - self.progressed if self.ended() else 0

    def pause(self) -> float:
        """Return the time between two looks at the job, which is short while the job is young."""
        return min(max((time.monotonic() - self.began) / 20, 0.1), 1)

    def fetch_rest(self) -> bool:
        """Print the rest of an ended job's short log, and report whether it did. Ray's stream lags by seconds."""
        if not (self.may_fetch and self.ended() and self.printed < SHORT_LOG):
            return False
        self.may_fetch = False
        try:
            status, text = self.head.call(JOB_PATH + "/logs")
            whole = json.loads(text)["logs"] if status == 200 else ""
        except (OSError, ValueError, LookupError):
            return False
        # Ray also answers with nothing when it cannot find the log.
        if not whole or len(whole) < self.printed:
            return False
        self.show(whole[self.printed :])
        return True

    async def stream(self) -> bool:
        """Print what is new, and report whether Ray closed the stream in good order."""
        kinds, offset, heard = self.aiohttp.WSMsgType, 0, time.monotonic()
        async with self.aiohttp.ClientSession(headers=headers()) as session:
            opening = session.ws_connect(f"http://{ADDRESS}{JOB_PATH}/logs/tail", max_msg_size=0)
            socket = await asyncio.wait_for(opening, 10)
            while True:
                receiving = asyncio.ensure_future(socket.receive())
                while not (await asyncio.wait([receiving], timeout=self.pause()))[0]:
                    self.poll()
                    if self.fetch_rest():
                        # Ray would not answer the closing of the stream before its next look at the log.
                        self.finish(whole=True)
                    # A connection can die without a word.
                    if min(self.stalled(), time.monotonic() - heard) > LOG_PATIENCE / 2:
                        return False
                message, heard = receiving.result(), time.monotonic()
                if message.type != kinds.TEXT:
                    return bool(message.type == kinds.CLOSE and message.data == 1000)
                self.show(message.data[max(self.printed - offset, 0) :])
                offset += len(message.data)

    def show(self, text: str) -> None:
        if text:
            write(text)
            self.printed += len(text)
            self.line_open = not text.endswith("\n")
            self.progressed = time.monotonic()

    def follow(self) -> NoReturn:
        whole, pause = False, 0.25
        while not whole and self.stalled() < LOG_PATIENCE:
            before = self.printed
            try:
                closed = asyncio.run(self.stream())
            except (OSError, asyncio.TimeoutError, self.aiohttp.ClientError):
                closed = False
            self.poll()
            whole = closed and self.ended()
            if not whole:
                pause = 0.25 if self.printed > before else min(2 * pause, 4)
                time.sleep(pause)
        self.finish(whole)

    def finish(self, whole: bool) -> NoReturn:
        if self.line_open:
            write("\n")
        if not whole:
            say("the end of the log could not be read")
        if self.job["status"] == "FAILED":
            message = (self.job.get("message") or "").split(", last available logs")[0]
            leave(VERDICT, f"job {JOB_ID} failed: {message}")
        leave(0, f"job {JOB_ID} {self.job['status'].lower()}")


def main() -> None:
    # Process 1 gets no signal for which it has no handler.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: os._exit(128 + received))
    # Ray's client prefers these to the address that it is given.
    for name in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):
        os.environ.pop(name, None)
    os.environ["no_proxy"] = "*"
    # A folder of the user's must not shadow Ray's modules.
    sys.path[:] = [entry for entry in sys.path if entry]
    if not REQUEST:
        leave(VERDICT, "the RayJob's spec gives no valid request")
    if importlib.util.find_spec("aiohttp") is None:
        leave(VERDICT, "the submitter's image needs ray[default]: it has no aiohttp")

    head = Head(await_session())
    submit(head)
    Log(head).follow()


main()
