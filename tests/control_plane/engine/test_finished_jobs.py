"""A Job with a time to live removes itself. The test plays the kubelet."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.cluster.processes import wait_for
from tests.harness.engine.samples import config_map, job, service, webhook
from tests.harness.operations import failure, outcomes, succeeded

ONCE = job(ttlSecondsAfterFinished=0)


def end_it(kube, phase):
    [pod] = wait_for("the Job's pod", lambda: kube.names("pod"))
    kube.patch("pod", pod, {"status": {"phase": phase}}, "--subresource=status")
    wait_for("the Job to remove itself", lambda: not kube.names("job,pod"))


@pytest.fixture
def awaited(apply, kube):
    def run(phase, *objects):
        with ThreadPoolExecutor() as pool:
            result = pool.submit(apply, *objects, wait=True, timeout=60)
            end_it(kube, phase)
            return result.result()

    return run


def test_one_that_succeeds_is_not_run_again_until_it_changes(apply, awaited, kube, no_writes):
    apply(config_map())
    assert outcomes(awaited("Succeeded", ONCE)) == {"Job/migrate": "created", "ConfigMap/settings": "deleted"}
    kube("delete", "events", "--field-selector=reason=Completed")
    with no_writes():
        assert outcomes(apply(ONCE, wait=True)) == {"Job/migrate": "unchanged"}
    assert outcomes(apply(ONCE, config_map()))["Job/migrate"] == "unchanged"
    assert outcomes(apply(job(script="echo", ttlSecondsAfterFinished=0)))["Job/migrate"] == "created"


def test_one_whose_end_nobody_saw_draws_a_warning_and_a_failed_run_still_records_it(apply, kube, proxy):
    def refuse_the_write(request):
        is_write = request.method == "PATCH" and "dryRun" not in request.path
        return (403, "not today") if is_write and "webhookconfigurations/" in request.path else None

    proxy.fault = refuse_the_write
    last = webhook(kube.namespace, {"url": "https://127.0.0.1:1/"}, "nothing.example.com")
    assert "not today" in failure(apply(ONCE, last, kubeconfig=str(proxy.kubeconfig)))
    end_it(kube, "Succeeded")
    wait_for("the event", lambda: kube.names("events", "--field-selector=reason=Completed"))
    kube("delete", "events", "--all")
    result = apply(ONCE, wait=True)
    assert outcomes(result) == {"Job/migrate": "unchanged"}
    assert "nothing says any more whether it succeeded" in result["warnings"][0]


def test_its_service_is_not_waited_for(apply, kube):
    labelled = job(ttlSecondsAfterFinished=0)
    labelled["spec"]["template"]["metadata"] = {"labels": {"app": "web"}}
    apply(labelled, service())
    end_it(kube, "Succeeded")
    wait_for("the event", lambda: kube.names("events", "--field-selector=reason=Completed"))
    assert not succeeded(apply(labelled, service(), wait=True, timeout=2))["changed"]


def test_one_that_fails_fails_the_wait_and_runs_again_even_when_its_events_have_expired(apply, awaited, kube):
    assert "BackoffLimitExceeded" in failure(awaited("Failed", ONCE))
    kube("delete", "events", "--all")
    assert outcomes(apply(ONCE)) == {"Job/migrate": "created"}


@pytest.mark.parametrize(
    ("end", "event", "outcome"),
    [
        ("Succeeded", "Completed", "unchanged"),
        ("Failed", "BackoffLimitExceeded", "created"),
        ("deleted by hand", "SuccessfulCreate", "created"),
    ],
)
def test_with_waits_off_its_events_say_whether_it_runs_again(apply, kube, end, event, outcome):
    succeeded(apply(ONCE))
    if end != "deleted by hand":
        end_it(kube, end)
    wait_for("the event", lambda: kube.names("events", f"--field-selector=reason={event}"))
    kube("delete", "job", "--all")
    assert outcomes(apply(ONCE)) == {"Job/migrate": outcome}


def test_one_with_no_time_to_live_is_made_again_if_it_is_missing(apply, kube):
    apply(job())
    kube("delete", "job", "migrate")
    kube("delete", "events", "--all")
    assert outcomes(apply(job())) == {"Job/migrate": "created"}
