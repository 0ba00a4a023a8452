"""The doubles' client reads a list again when it has changed, and only then."""

from tests.harness.cluster.processes import wait_for
from tests.harness.doubles.ateapi.program import kubernetes_client
from tests.harness.kube import manifest


def test_looks_cost_no_request_and_miss_no_change(cluster, kube, tmp_path, monkeypatch):
    monkeypatch.setattr(kubernetes_client, "_WATCH_SECONDS", 3600)  # So that only the change can end the watch.
    kube.make_namespace().create(manifest("Secret", "first"))
    (tmp_path / "token").write_text(cluster.token)
    client = kubernetes_client.Kubernetes(cluster.server, cluster.ca_file, tmp_path / "token")
    mark = cluster.audit.mark()

    def names():
        return [each["metadata"]["name"] for each in client.watched(f"/api/v1/namespaces/{kube.namespace}/secrets")]

    def requests():
        return [(each["verb"], each["responseStatus"]["code"]) for each in cluster.audit.requests(since=mark)]

    assert names() == ["first"]
    wait_for("the watch", lambda: len(requests()) > 1)
    for _ in range(10):
        assert (names(), requests()) == (["first"], [("list", 200), ("watch", 200)])
    kube.create(manifest("Secret", "second"))
    wait_for("the new Secret", lambda: names() == ["first", "second"], timeout=60)
