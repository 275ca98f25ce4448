"""Print each of a host's ports from which any answer comes, be it a refusal. The arguments are the host and the ports."""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor


def answers(port: str) -> bool:
    try:
        socket.create_connection((sys.argv[1], int(port)), 3).close()
    except TimeoutError:
        return False
    except ConnectionRefusedError:
        pass
    return True


ports = sys.argv[2:]
with ThreadPoolExecutor(len(ports)) as pool:
    print(*(port for port, answered in zip(ports, pool.map(answers, ports)) if answered))
