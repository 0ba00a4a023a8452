"""What a forked run does: it calls the verb's modules as the roles do, and prints all that Ansible could show."""

import json
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from types import SimpleNamespace
from typing import Any

# It comes before grpc, whose settings it makes.
from ansible_collections.agentinfra.kube.plugins.module_utils._upstream.channel import grpc

from tests.harness import operations
from tests.harness.jr2.instance import Instance
from tests.harness.proxy import DROP_AFTER

from .case import Order

Tell = Callable[[str, object], object]


def carry_out(parent: Connection, order: Order, kubeconfig: str) -> None:
    """It patches its process for good."""
    mutex, tasks, plain_task = threading.Lock(), [], operations.Task

    def tell(event: str, subject: object) -> object:
        with mutex:
            parent.send((event, subject))
            return parent.recv()

    def shown_task(params: dict[str, Any], check_mode: bool, _diff: bool) -> operations.Task:
        tasks.append(plain_task(params, check_mode, diff_mode=True, progress=lambda line: print(line, flush=True)))
        return tasks[-1]

    operations.Task = shown_task
    for name in ("secure_channel", "insecure_channel"):
        setattr(grpc, name, _intercepted(getattr(grpc, name), tell))
    result = _call(order, SimpleNamespace(kubeconfig=kubeconfig))
    for task in tasks:
        print(json.dumps(task.result, default=str), flush=True)
    tell("result", result)


def _call(order: Order, cluster: SimpleNamespace) -> dict[str, Any]:
    if order.module in ("jr2_converge", "jr2_teardown"):
        instance = Instance(cluster, SimpleNamespace(namespace=""))
        instance.variables = order.variables
        if order.module == "jr2_teardown":
            return instance.teardown(*order.variables["agentinfra_teardown"])
        return instance.converge()
    variables = {"variables": order.variables} if order.playbook else {}
    return operations.call(order.module, cluster, **variables, **order.options)


def _intercepted(open_channel: Callable[..., grpc.Channel], tell: Tell) -> Callable[..., grpc.Channel]:
    return lambda *arguments: grpc.intercept_channel(open_channel(*arguments), _Interceptor(tell))


class _Interceptor(grpc.UnaryUnaryClientInterceptor):
    """Does for a gRPC call what the proxy does for a request to Kubernetes."""

    def __init__(self, tell: Tell) -> None:
        self._tell = tell

    def intercept_unary_unary(self, send: Callable[..., Any], details: grpc.ClientCallDetails, request: bytes) -> Any:
        fault = self._tell("calling", (details.method, request))
        if fault in (None, DROP_AFTER):
            reply = send(details, request)
            self._tell("called", (details.method, request))
        if fault:
            raise _Lost
        return reply


class _Lost(grpc.RpcError):
    def code(self) -> grpc.StatusCode:
        return grpc.StatusCode.UNAVAILABLE

    def details(self) -> str:
        return "Socket closed"
