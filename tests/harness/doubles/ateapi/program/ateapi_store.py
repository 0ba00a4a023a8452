"""Where the double keeps its records. Another store needs only the same five methods.

Kinds are `atespace`, `template`, `worker`, `actor` and `tag`. Keys are text, and records are JSON data. A store that
cannot reach its database raises `rpc_server.Refusal("INTERNAL", ...)`.
"""

import copy
import threading
from collections import defaultdict


class MemoryStore:
    def __init__(self):
        self._kinds = defaultdict(dict)
        self._mutex = threading.RLock()

    def transaction(self):
        """A context in which nobody else, in any replica, reads or writes. It is never nested."""
        return self._mutex

    def get(self, kind, key):
        return copy.deepcopy(self._kinds[kind].get(key))

    def list(self, kind):
        """In the order of their keys."""
        return [copy.deepcopy(record) for _, record in sorted(self._kinds[kind].items())]

    def put(self, kind, key, record):
        self._kinds[kind][key] = copy.deepcopy(record)

    def delete(self, kind, key):
        self._kinds[kind].pop(key, None)
