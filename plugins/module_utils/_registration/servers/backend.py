"""One server's schema, wanted records and connection. Importing this needs the gRPC libraries."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from ..._kube.client.cluster import Cluster
from ..._upstream.ax import connect_ax
from ..._upstream.schema import AX_PROTO, SUBSTRATE_PROTO, load_schema
from ..._upstream.source import open_source
from ..._upstream.substrate import REGISTRATION, connect_substrate
from ..inputs.ax_documents import read_ax_record
from ..inputs.request import Target
from ..inputs.template_documents import read_template
from ..records import Key, Record
from .ax_server import AxServer
from .server import Server
from .template_server import TemplateServer


class Backend:
    def __init__(self, target: Target) -> None:
        """Verifies the source and reads the documents. Their mistakes are added to their input's."""
        self.target, self._is_ax = target, target.side == "ax"
        with open_source(target.pin) as source:
            self.schema = load_schema(source, AX_PROTO if self._is_ax else SUBSTRATE_PROTO)
        self.wanted: dict[Key, Record] = {}
        for document in target.documents:
            if self._is_ax:
                record = read_ax_record(self.schema, document, target.kind)
            else:
                record = read_template(self.schema, document)
            if record and record.key.name:
                if record.key in self.wanted:
                    document.complain(f"{record.key} is listed twice")
                self.wanted[record.key] = record

    def describe_proto(self) -> dict[str, str]:
        check = (AxServer if self._is_ax else TemplateServer).proto_check
        return {"identity": self.schema.identity, "commit": self.target.pin.commit, "check": check}

    @contextlib.contextmanager
    def connect(self, cluster: Cluster) -> Iterator[Server]:
        if self._is_ax:
            with connect_ax(cluster, self.schema, self.target.endpoint) as ax:
                yield AxServer(ax, cluster)
        else:
            with connect_substrate(cluster, self.schema, REGISTRATION, self.target.endpoint) as substrate:
                yield TemplateServer(substrate, cluster.client.redactor)
