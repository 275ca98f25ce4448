"""Fail unless each HOST:PORT/PATH answers "success"."""

import socket
import sys

# The dashboard of Ray 2.39 answers 500 without a User-Agent.
HEADERS = "Host: localhost\r\nUser-Agent: probe\r\n"

for url in sys.argv[1:]:
    address, path = url.split("/", 1)
    host, port = address.rsplit(":", 1)
    try:
        with socket.create_connection((host, int(port)), 4) as peer:
            peer.sendall(f"GET /{path} HTTP/1.0\r\n{HEADERS}\r\n".encode())
            reply = peer.makefile("rb").read(4096)
    except OSError as error:
        sys.exit(f"{url}: {error}")
    if reply[9:12] != b"200" or b"success" not in reply:
        sys.exit(f"{url}: {reply!r}")
