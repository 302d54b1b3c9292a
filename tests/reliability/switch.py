"""switch.py DELAY_MS READY LINK...: joins network devices, and holds each packet back for that long.

The n-th device has the address that ends in n. Not every kernel has netem, which would do the same.
"""

import fcntl
import os
import select
import struct
import sys
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x1, 0x1000

delay, ready, *names = sys.argv[1:]
links = [os.open("/dev/net/tun", os.O_RDWR) for _ in names]
for link, name in zip(links, names, strict=True):
    fcntl.ioctl(link, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TUN | IFF_NO_PI))
Path(ready).touch()

held = deque()
while True:
    for link in select.select(links, [], [], max(held[0][0] - time.monotonic(), 0) if held else None)[0]:
        packet = os.read(link, 1 << 16)
        if packet[0] >> 4 == 4 and 1 <= packet[19] <= len(links):
            held.append((time.monotonic() + float(delay) / 1000, links[packet[19] - 1], packet))
    while held and held[0][0] <= time.monotonic():
        with suppress(OSError):  # The device is not up yet.
            os.write(*held.popleft()[1:])
