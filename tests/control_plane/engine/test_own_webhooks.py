"""A set whose own webhook is down."""

import contextlib
import json

import pytest

from tests.harness.cluster.control_plane import free_ports
from tests.harness.cluster.processes import wait_for
from tests.harness.engine.admission import client_config, serving
from tests.harness.engine.samples import definition, main_container, webhook, widget
from tests.harness.kube import workload
from tests.harness.operations import failure, outcomes, succeeded


class Operator:
    """Nothing listens on its webhook's port."""

    def __init__(self, kube):
        self.kube, self.group, [self.port] = kube, f"{kube.namespace}.example.com", free_ports(1)
        self.client = client_config(kube.cluster, self.port)

    def objects(self, release, **hook):
        return (
            webhook(self.kube.namespace, self.client, self.group, kind="Mutating", **hook),
            definition(self.group),
            workload("Deployment", "operator", {"image": f"localhost/operator:{release}"}),
            widget(self.group, size=release),
        )

    def live_releases(self):
        image = main_container(self.kube.get("deployment", "operator"))["image"]
        return int(image[-1]), self.kube.get(f"widgets.{self.group}", "one")["spec"]["size"]

    def is_in_the_way(self):
        trial = (f"--namespace={self.kube.namespace}", "create", "--dry-run=server", "--filename=-")
        return self.kube.cluster.kubectl(*trial, input=json.dumps(widget(self.group, "trial")), check=False).returncode


@pytest.fixture
def operator(apply, kube):
    installed = Operator(kube)
    succeeded(apply(*installed.objects(1)))
    wait_for("the webhook", installed.is_in_the_way)
    return installed


def test_what_can_be_written_is_and_the_rest_is_named(apply, operator, no_writes):
    with no_writes():
        assert not succeeded(apply(*operator.objects(1)))["changed"]
        assert "one was not checked" in succeeded(apply(*operator.objects(2), check_mode=True))["warnings"][0]
    message = failure(apply(*operator.objects(2), timeout=1))
    assert f"- Widget {operator.kube.namespace}/one: Internal error occurred: failed calling webhook" in message
    assert operator.live_releases() == (2, 1)
    assert outcomes(apply(state="absent"))["Widget/one"] == "deleted"


def test_the_rest_is_written_once_the_new_release_brings_the_webhook_up(apply, operator, proxy):
    with contextlib.ExitStack() as stack:
        started = []

        def start_after_the_write(request):
            if not started and "/widgets/" in request.path and operator.live_releases()[0] == 2:
                started.append(stack.enter_context(serving(operator.kube.cluster, operator.port)))

        proxy.fault = start_after_the_write
        result = apply(*operator.objects(2), kubeconfig=str(proxy.kubeconfig), timeout=60)
    assert outcomes(result)["Widget/one"] == outcomes(result)["Deployment/operator"] == "updated"
    assert operator.live_releases() == (2, 2)


@pytest.mark.parametrize("first", [0, 1], ids=["relaxed", "removed"])
def test_a_webhook_that_the_run_takes_out_of_the_way_blocks_nothing(apply, operator, first):
    succeeded(apply(*operator.objects(2, failurePolicy="Ignore")[first:], timeout=60))
    assert operator.live_releases() == (2, 2)


def test_a_conversion_webhook_that_is_down_does_not_stop_its_own_repair(apply, kube):
    operator = Operator(kube)
    group, hook = operator.group, {"conversionReviewVersions": ["v1"], "clientConfig": operator.client}
    succeeded(apply(definition(group, ("v2", "v1")), operator.objects(1)[2], widget(group, version="v2")))
    kube.patch("crd", f"widgets.{group}", {"spec": {"conversion": {"strategy": "Webhook", "webhook": hook}}})
    wait_for(
        "no reads",
        lambda: (
            kube.cluster.kubectl(
                "get", "--raw", f"/apis/{group}/v2/namespaces/{kube.namespace}/widgets/one", check=False
            ).returncode
        ),
    )
    converted = definition(group, ("v2", "v1"), conversion={"strategy": "Webhook", "webhook": hook})
    try:
        assert "conversion webhook" in failure(
            apply(converted, operator.objects(2)[2], widget(group, version="v2"), timeout=1)
        )
        assert main_container(kube.get("deployment", "operator"))["image"] == "localhost/operator:2"
        assert "own webhook is still down" in failure(apply(state="absent", timeout=1))
        assert kube.names("deployment") == {"operator"}
    finally:  # The garbage collector stalls for as long as it cannot list a kind.
        kube.patch("crd", f"widgets.{group}", {"spec": {"conversion": {"strategy": "None", "webhook": None}}})
