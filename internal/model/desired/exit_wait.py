"""Have Ray drain this Pod's node, and wait until it is empty.

The arguments are the Pod's grace period, the seconds of it that have passed, and the source of exit_drain.py.
"""

import glob
import os
import select
import socket
import subprocess
import sys
import time

# The hook ends this long before the grace period does, so that what follows it still runs.
MARGIN = 2
deadline = time.time() + int(sys.argv[1]) - int(sys.argv[2]) - MARGIN


def read(path: str) -> str:
    try:
        with open(path, errors="surrogateescape") as file:
            return file.read()
    except OSError:
        return ""


def pairs(path: str) -> dict[str, str]:
    return dict(word.split("=", 1) for word in read(path).split("\0") if "=" in word)


def is_our_raylet(process: str) -> bool:
    # Under hostPID, the raylets of other Pods show too.
    ours = read(process + "/cgroup") == read("/proc/self/cgroup")
    return ours and "--raylet_socket_name" in pairs(process + "/cmdline")


def connect(address: str) -> socket.socket:
    host, port = address.rsplit(":", 1)
    while True:
        try:
            return socket.create_connection((host.strip("[]"), int(port)), 2)
        except socket.gaierror as error:
            # A name server that does not answer says nothing about the head.
            if error.errno != socket.EAI_AGAIN or time.time() > deadline:
                raise
            time.sleep(0.2)


def closes(peer: socket.socket) -> bool:
    try:
        return bool(select.select([peer], [], [], 0.1)[0]) and not peer.recv(4096)
    except OSError:
        return True


def wait(raylet: str) -> str:
    options = pairs(raylet + "/cmdline")
    address = options["--gcs-address"]
    gcs, opened = connect(address), time.time()
    # The raylet's Python and variables can reach the GCS, whatever the container's command did to set them up.
    python = options["--python_worker_command"].split()[0]
    command = [python, "-c", sys.argv[3], address, options["--node_id"], str(deadline)]
    drainer = subprocess.Popen(command, env=os.environ | pairs(raylet + "/environ"), cwd="/")
    try:
        while read(raylet + "/cmdline"):
            if time.time() > deadline:
                return "work is left, but the grace period is over"
            # The connection closes when the head stops, as it does when the whole cluster goes. It also closes after a
            # while for saying nothing, and a mesh's proxy accepts the next whether there is a head or not.
            if closes(gcs):
                if time.time() < opened + 2:
                    raise ConnectionError("its GCS has closed the connection")
                gcs, opened = connect(address), time.time()
        return "the node is empty"
    finally:
        drainer.kill()


for process in filter(is_our_raylet, glob.glob("/proc/[0-9]*")):
    print("raykeeper: draining this worker", flush=True)
    try:
        print("raykeeper:", wait(process))
    except OSError as error:
        print("raykeeper: not waiting for a drain, since the head is gone:", error)
