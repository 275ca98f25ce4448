"""Wait until the first certificate in a file names POD_IP."""

import binascii
import os
import signal
import socket
import sys
import time

# As process 1, Python would ignore TERM.
signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))

address = os.environ["POD_IP"]
packed = socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)
# An iPAddress among the subject's alternative names, in DER.
entry = bytes([0x87, len(packed)]) + packed


def certificate() -> bytes:
    try:
        with open(sys.argv[1], "rb") as file:
            return binascii.a2b_base64(file.read().split(b"-----")[2])
    except (FileNotFoundError, IndexError, binascii.Error):
        return b""


print(f"Waiting for a certificate that names {address}", flush=True)
while entry not in certificate():
    time.sleep(0.25)
print("The certificate is ready")
