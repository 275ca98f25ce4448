"""Print the local dashboard's answer for a path. A second argument is POSTed."""

import sys
from urllib.request import Request, urlopen

if __name__ == "__main__":
    body = sys.argv[2].encode() if sys.argv[2:] else None
    headers = {"Content-Type": "application/json"}
    request = Request("http://127.0.0.1:8265" + sys.argv[1], body, headers)
    with urlopen(request, timeout=60) as answer:
        sys.stdout.buffer.write(answer.read())
