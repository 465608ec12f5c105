"""A TCP relay in front of the S3 server, which can act at chosen points of the traffic."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


@contextmanager
def relay(endpoint, on_request=lambda data: True, on_response=lambda data: True):
    """Gives its own endpoint. A hook that returns False drops the connection in place of those bytes."""

    def pump(source, target, hook):
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and hook(data):
                target.sendall(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", int(endpoint.rsplit(":", 1)[1]))) as server:
                threading.Thread(target=pump, args=(self.request, server, on_request), daemon=True).start()
                pump(server, self.request, on_response)

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads = True
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
