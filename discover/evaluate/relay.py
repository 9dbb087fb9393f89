"""Carries an evaluator's model calls out of a sandbox that has no network, and only to the run's own endpoint.

The warm parent opens a port on its loopback, and hands it to its caller, who passes the bytes on.
"""

import contextlib
import math
import os
import socket
import threading
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle

from discover.errors import UserError
from discover.task import Address

MAX_CONNECTIONS = 256


def offer_port(connection: Connection, address: Address) -> None:
    """In the parent, before the evaluator is imported."""
    try:
        listener = socket.create_server(("127.0.0.1", 0))
    except OSError:
        raise UserError(
            "Without user namespaces, an evaluator can reach a model only with sandbox.network=true. "
            "Set that, or evaluator.model_calls=false."
        ) from None
    with listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        connection.send(None)
        send_handle(connection, listener.fileno(), 0)
    os.environ |= {"OPENAI_API_KEY": address.token, "OPENAI_BASE_URL": url, "OPENAI_API_BASE": url}
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    connection.recv()


class TooManyCalls(UserError):
    pass


class Relay:
    """The endpoint answers one call on each connection, so those are what is counted."""

    def __init__(self, connection: Connection, address: Address, max_calls: int | None) -> None:
        self._listener, self._address = socket.socket(fileno=recv_handle(connection)), address
        self.calls, self._max_calls = 0, max_calls or math.inf
        self._room = threading.Semaphore(MAX_CONNECTIONS)
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with contextlib.suppress(OSError), self._listener:
            while self._room.acquire():
                inner, _ = self._listener.accept()
                self.calls += 1
                if self.calls > self._max_calls:
                    inner.close()
                    self._room.release()
                else:
                    threading.Thread(target=self._join, args=(inner,), daemon=True).start()

    def check(self) -> None:
        if self.calls > self._max_calls:
            raise TooManyCalls(
                f"It made over {self._max_calls:,} model calls, the limit that evaluator.max_calls sets."
            )

    def _join(self, inner: socket.socket) -> None:
        with contextlib.suppress(OSError), inner, socket.create_connection(self._address.place) as outer:
            (back := threading.Thread(target=_pump, args=(outer, inner), daemon=True)).start()
            _pump(inner, outer)
            back.join()
        self._room.release()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)


def _pump(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65_536):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
