"""A Net F/T: its UDP stream, and the web page that gives its units."""

import math
import select
import socket
import struct
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import numpy as np

from vtsim.hardware.emulators.emulator import LOOPBACK, Emulator
from vtsim.hardware.netft import NEWTON_METRES, NEWTONS, SATURATED

RANGE = np.array([145, 145, 290, 5, 5, 5])  # N and N m, of a Mini45
_STREAM, _BUFFERED, _BIAS = 2, 3, 0x42
_PERIOD, _SAMPLE_RATE = 0.001, 7000  # s between records, and Hz inside the device
_COUNTS = 10_000  # a unit


class NetFTEmulator(Emulator):
    """`wrench` gives the newest load in SI units, from any thread. Ports of 0 are any free ones."""

    def __init__(
        self,
        wrench: Callable[[], np.ndarray],
        port: int = 0,
        http_port: int = 0,
        units: tuple[str, str] = ("N", "N-mm"),
    ) -> None:
        super().__init__()
        self._wrench, self._bias = wrench, np.zeros(6)
        self._scale = _COUNTS / np.repeat([NEWTONS[units[0]], NEWTON_METRES[units[1]]], 3)
        page = (
            f"<netft><prodname>Net F/T</prodname><cfgcpf>{_COUNTS}</cfgcpf><cfgcpt>{_COUNTS}</cfgcpt>"
            f"<scfgfu>{units[0]}</scfgfu><scfgtu>{units[1]}</scfgtu></netft>"
        ).encode()

        class Page(BaseHTTPRequestHandler):
            timeout = 1.0

            def do_GET(self) -> None:
                self.send_response(200 if self.path.startswith("/netftapi2.xml") else 404)
                self.send_header("Content-Length", str(len(page)))
                self.end_headers()
                self.wfile.write(page)

            def log_message(self, *_: Any) -> None:
                pass

        self._web = self._resources.enter_context(HTTPServer((LOOPBACK, http_port), Page))
        self._socket = self._resources.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self._socket.bind((LOOPBACK, port))
        (self.host, self.port), self.http_port = self._socket.getsockname(), self._web.server_port
        self._sent, self._wanted, self._started, self._sample = 0, 0.0, time.monotonic(), 0
        self._thread.start()

    def _serve(self) -> None:
        waiting: list[Any] = [self._socket, self._web]
        ready = select.select(waiting, [], [], _PERIOD)[0]
        if self._web in ready:
            self._web.handle_request()
        if self._socket in ready:
            request, sender = self._socket.recvfrom(64)
            if len(request) == 8 and request.startswith(b"\x12\x34"):
                self._obey(sender, *struct.unpack(">HI", request[2:]))
        if self._sent < self._wanted:
            load, self._sent = self._wrench(), self._sent + 1
            status = (1 << 31 | SATURATED) * bool((np.abs(load) > RANGE).any())
            counts = np.rint((load.clip(-RANGE, RANGE) - self._bias) * self._scale).astype(int)
            self._sample = max(int((time.monotonic() - self._started) * _SAMPLE_RATE), self._sample + 1)
            for piece in self.wire(
                struct.pack(">3I6i", self._sent % 2**32, self._sample % 2**32, status, *counts)
            ):
                self._socket.sendto(piece, self._client)

    def _obey(self, sender: Any, command: int, count: int) -> None:
        """Each command replaces the last, so all but the two that stream end a stream."""
        if command == _BIAS:
            self._bias = self._wrench().clip(-RANGE, RANGE)
        self._client, self._sent = sender, 0
        self._wanted = (count or math.inf) if command in (_STREAM, _BUFFERED) else 0
