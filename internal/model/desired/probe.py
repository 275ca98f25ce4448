"""Fail unless each HOST:PORT/PATH answers "success". A first argument that is a number gives them so many seconds to."""

import socket
import sys
import time

# The dashboard of Ray 2.39 answers 500 without a User-Agent.
HEADERS = "Host: localhost\r\nUser-Agent: probe\r\n"


def fault(url: str) -> str:
    address, path = url.split("/", 1)
    host, port = address.rsplit(":", 1)
    try:
        with socket.create_connection((host, int(port)), 4) as peer:
            peer.sendall(f"GET /{path} HTTP/1.0\r\n{HEADERS}\r\n".encode())
            reply = peer.makefile("rb").read(4096)
    except OSError as error:
        return f"{url}: {error}"
    return "" if reply[9:12] == b"200" and b"success" in reply else f"{url}: {reply!r}"


urls = sys.argv[1:]
deadline = time.monotonic() + (int(urls.pop(0)) if urls[0].isdigit() else 0)
for url in urls:
    while found := fault(url):
        if time.monotonic() >= deadline:
            sys.exit(found)
        time.sleep(0.05)
