"""Serves a descriptor set over gRPC with a call log and faults, and takes a test's orders over HTTP.

Handlers take and return dicts with the proto's own field names. The AX double uses this too.
"""

import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.message import DecodeError


class Refusal(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


class RpcServer:
    def __init__(self, descriptor_set):
        self.files = list(descriptor_pb2.FileDescriptorSet.FromString(descriptor_set).file)
        self.pool = descriptor_pool.DescriptorPool()
        for file in self.files:
            self.pool.Add(file)
        self.orders = {name: getattr(self, name) for name in ("calls", "fault", "clear_faults", "held", "reset_calls")}
        self.authenticate = lambda metadata: None
        self.rejects_unknown_fields = False
        self._grpc = grpc.server(ThreadPoolExecutor(64), options=[("grpc.so_reuseport", 0)])
        self._calls, self._faults, self._held = [], [], 0
        self._released = threading.Event()
        self._mutex = threading.Lock()

    def add_service(self, name, implementation):
        """An RPC with no method of its name is logged, and answers UNIMPLEMENTED."""
        methods = self.pool.FindServiceByName(name).methods
        self.add_handlers(
            name, {rpc.name: self._unary(rpc, getattr(implementation, rpc.name, None)) for rpc in methods}
        )

    def add_handlers(self, service, handlers):
        self._grpc.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])

    def serve(self, address, http_address, credentials=None):
        if credentials:
            port = self._grpc.add_secure_port(address, credentials)
        else:
            port = self._grpc.add_insecure_port(address)
        self._grpc.start()
        host, _, http_port = http_address.rpartition(":")
        http = ThreadingHTTPServer((host, int(http_port)), _Orders)
        http.orders = self.orders
        print(json.dumps({"port": port, "http_port": http.server_port}), flush=True)
        http.serve_forever()

    def answer(self, rpc, subject, context, work):
        """Log a call, authenticate it, and run `work` between its faults."""
        entry = {"rpc": rpc, "subject": subject, "time": time.time(), "code": "OK"}
        self._calls.append(entry)
        try:
            self.authenticate(dict(context.invocation_metadata()))
            fault = self._take_fault(rpc, subject)
            self._suffer(fault, "before")
            reply = work()
            self._suffer(fault, "after")
            return reply
        except Refusal as refusal:
            entry["code"] = refusal.code
            context.abort(grpc.StatusCode[refusal.code], str(refusal))
        finally:
            sys.stdout.write(json.dumps(entry) + "\n")
            sys.stdout.flush()

    def calls(self):
        return list(self._calls)

    def reset_calls(self):
        self._calls.clear()

    def fault(
        self, rpc, code="INTERNAL", message="injected fault", when="before", subject="", skip=0, times=1, hold=False
    ):
        self._faults.append({key: value for key, value in locals().items() if key != "self"})

    def clear_faults(self):
        self._faults.clear()
        released, self._released = self._released, threading.Event()
        released.set()

    def held(self):
        return self._held

    def _unary(self, rpc, handler):
        request_class, reply_class = map(message_factory.GetMessageClass, (rpc.input_type, rpc.output_type))

        def handle(raw, context):
            try:
                message = request_class.FromString(raw)
            except DecodeError:  # As in Go, no handler runs.
                self._calls.append({"rpc": "Undecodable", "subject": rpc.name, "time": time.time(), "code": "INTERNAL"})
                context.abort(grpc.StatusCode.INTERNAL, "error unmarshalling request")
            size = message.ByteSize()
            message.DiscardUnknownFields()
            request = json_format.MessageToDict(message, preserving_proto_field_name=True)

            def work():
                if handler is None:
                    raise Refusal("UNIMPLEMENTED", f"the double does not do {rpc.name}")
                if self.rejects_unknown_fields and message.ByteSize() != size:
                    raise Refusal("INVALID_ARGUMENT", "the request has unknown fields")
                return json_format.ParseDict(handler(request), reply_class(), True).SerializeToString()

            return self.answer(rpc.name, _subject(request), context, work)

        return grpc.unary_unary_rpc_method_handler(handle)

    def _take_fault(self, rpc, subject):
        with self._mutex:
            for fault in self._faults:
                if fault["rpc"] in (rpc, "*") and fault["subject"] in ("", subject) and fault["times"] != 0:
                    fault["skip"] -= 1
                    if fault["skip"] < 0:
                        fault["times"] = fault["times"] and fault["times"] - 1
                        return fault
        return None

    def _suffer(self, fault, moment):
        if not fault or fault["when"] != moment:
            return
        if fault["hold"]:
            released = self._released
            with self._mutex:
                self._held += 1
            released.wait()
            with self._mutex:
                self._held -= 1
        if fault["code"] != "OK":
            raise Refusal(fault["code"], fault["message"])


def _subject(request):
    inner = next((value for value in request.values() if isinstance(value, dict)), request)
    inner = inner.get("metadata", inner)
    return "/".join(filter(None, (inner.get("atespace"), inner.get("name"))))


class _Orders(BaseHTTPRequestHandler):
    def do_GET(self):
        self._reply(200 if self.path in ("/readyz", "/healthz") else 404, "ok")

    def do_POST(self):
        try:
            self._reply(200, {"result": self.server.orders[self.path.rpartition("/")[2]](**json.loads(self._body()))})
        except Exception as error:
            self._reply(200, {"error": f"{type(error).__name__}: {error}"})

    def log_message(self, *_):
        pass

    def _body(self):
        if length := self.headers["Content-Length"]:
            return self.rfile.read(int(length))
        body = b""
        while size := int(self.rfile.readline(), 16):  # kubectl sends chunks.
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def _reply(self, status, value):
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
