"""The base class of the HTTP servers that tests start on loopback."""

import threading
from http.server import ThreadingHTTPServer

HOST = "127.0.0.1"


class LoopbackServer(ThreadingHTTPServer):
    """Listens on a free port, and serves in a background thread while it is used as a context manager."""

    request_queue_size = 64

    def __init__(self, handler_class, base_path=""):
        super().__init__((HOST, 0), handler_class)
        self.url = f"http://{HOST}:{self.server_port}{base_path}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
