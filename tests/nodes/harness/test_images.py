"""The images, run as pods."""

import json

import pytest

from tests.harness.doubles import CUSTODIAN_IMAGE, KIT, KIT_VERSION, REGISTRY, provider_objects, provider_requests
from tests.harness.doubles.samples import EFFECTOR_FILES, HARNESS_ENV, ORCHESTRATOR_ENV, effector_env
from tests.harness.pods import apply, await_ready, last_words, pod, resource, shell, until, variables

HARNESS, OPERATOR, ORCHESTRATOR = (
    f"{REGISTRY}/jr2-{name}:{KIT_VERSION}" for name in ("harness", "operator", "orchestrator")
)
PREFLIGHT = ["/opt/jr2/bin/tini", "--", "/opt/jr2/bin/node", "/opt/jr2/src/provider-preflight.ts"]
SERVERS = ["jr2-orchestrator", "jr2-instance-harness", "jr2-instance-effector"]
GOOD_KEY = "the-good-key"


def double(name, image, env, folders, container=(), **spec):
    """`folders` maps a path to the ConfigMap that is mounted there, or to None for an empty folder."""
    volumes = [
        {"name": f"v{index}", **({"configMap": {"name": source}} if source else {"emptyDir": {}})}
        for index, source in enumerate(folders.values())
    ]
    mounts = [{"name": f"v{index}", "mountPath": path} for index, path in enumerate(folders)]
    main = {"image": image, "env": variables(**env), "volumeMounts": mounts, **dict(container)}
    return pod(name, main, volumes=volumes, terminationGracePeriodSeconds=600, **spec)


def probe(port):
    return {"readinessProbe": {"httpGet": {"path": "/healthz", "port": port}, "periodSeconds": 1}}


def service(name, port):
    return resource("Service", name, spec={"selector": {"app": name}, "ports": [{"port": port}]})


def orchestrator(name, account):
    folders = {"/instance/.jr2": None, "/etc/jr2/images": "files", "/etc/jr2/held": "held"}
    return double(name, ORCHESTRATOR, ORCHESTRATOR_ENV, folders, probe(4000), serviceAccountName=account)


def check(name, base_url, key, *models):
    config = {"provider": {"id": "local", "api": "openai-completions", "baseUrl": base_url}}
    env = {"JR2_HARNESS_JSON": json.dumps(config), "JR2_PROVIDER_API_KEY": key, "NODE_EXTRA_CA_CERTS": "/files/ca.crt"}
    return double(name, HARNESS, HARNESS_ENV | env, {"/files": "files"}, {"command": [*PREFLIGHT, *models]})


@pytest.fixture(scope="module")
def cluster(nodes):
    nodes.kubectl("create", "serviceaccount", "trusted")
    nodes.kubectl("create", "rolebinding", "trusted", "--clusterrole=cluster-admin", "--serviceaccount=default:trusted")
    nodes.kubectl("create", "priorityclass", "jr2-control", "--value=1")
    operator = (KIT / "@jr2/cli/manifests/operator.yaml").read_text().replace("controller:latest", OPERATOR)
    nodes.kubectl("create", "-f-", input=operator)
    provider, _, ca = provider_objects("default", GOOD_KEY)
    files = {"images.json": '{"harness": "h", "custodian": "c"}', "ca.crt": ca, **EFFECTOR_FILES}
    agent_env = {"NODE_NAME": "node", "JR2_NAMESPACE": "default", "HOME": "/tmp"}
    agent = {"command": ["/manager", "repo-cache"]}
    effector = {"command": ["/opt/jr2/bin/effector"], **probe(8082)}
    apply(
        nodes,
        *provider,
        resource("ConfigMap", "files", data=files),
        resource("ConfigMap", "held", data={"program.lua": "--"}),
        orchestrator("powerless", "default"),
        orchestrator("jr2-orchestrator", "trusted"),
        double("jr2-instance-harness", HARNESS, HARNESS_ENV, {}, probe(8080)),
        double("jr2-instance-effector", HARNESS, effector_env("/files"), {"/files": "files"}, effector),
        double("agent", OPERATOR, agent_env, {"/cache": None}, agent, serviceAccountName="trusted"),
        double("agent-without-cache", OPERATOR, agent_env, {}, agent, serviceAccountName="trusted"),
        double("envoy", CUSTODIAN_IMAGE, {}, {}, {"args": ["--version"]}, securityContext={"runAsNonRoot": True}),
        double("stopped-harness", HARNESS, HARNESS_ENV, {}, probe(8080)),
        orchestrator("stopped-orchestrator", "trusted"),
        *map(service, SERVERS, (4000, 8080, 8082)),
    )
    await_ready(nodes, *SERVERS, "stopped-harness", "stopped-orchestrator")
    return nodes


def test_the_custodian_is_real_envoy(cluster):
    code, log = last_words(cluster, "envoy")
    assert code == 0
    assert "/1.39.1/" in log


def test_the_kits_operator_becomes_ready(cluster):
    cluster.kubectl("rollout", "status", "--namespace=jr2-system", "deployment/jr2-controller-manager", "--timeout=60s")


def test_the_repo_cache_agent_needs_its_cache(cluster):
    assert "watching" in until(lambda: cluster.kubectl("logs", "agent", check=False).stdout)
    code, log = last_words(cluster, "agent-without-cache")
    assert code == 1
    assert "cannot write in /cache" in log


def test_the_harness_and_the_effector_take_only_the_orchestrators_tokens(cluster):
    peers = "/api/v1/namespaces/default/services/jr2-orchestrator:4000/proxy/double/peers"
    until(lambda: cluster.kubectl("get", f"--raw={peers}", check=False).stdout == '{"harness": 200, "effector": 200}')
    for server in ("jr2-instance-harness:8080", "jr2-instance-effector:8082"):
        script = f"wget --header 'authorization: Bearer wrong' http://{server}/double/authorized 2>&1 || true"
        assert " 401 " in shell(cluster, "jr2-orchestrator", script)


def test_the_preflight_reports_each_model(cluster):
    cluster.kubectl("rollout", "status", "deployment/provider", "--timeout=60s")
    url = provider_objects("default", GOOD_KEY)[1]
    apply(
        cluster, check("good", url, GOOD_KEY, "local/a", "local/busy", "openai/b"), check("bad", url, "no", "local/c")
    )

    def outcome(name):
        code, log = last_words(cluster, name)
        return code, [" ".join(line.split()[1:3]) for line in log.splitlines() if not line.endswith(" start")]

    assert outcome("good") == (0, ["model=local/a ok", "model=local/busy busy=429", "model=openai/b warn=not"])
    assert outcome("bad") == (1, ["model=local/c fault=401"])
    keys = {request["model"]: request["key"] for request in provider_requests(cluster, "default")}
    assert keys == {"a": GOOD_KEY, "busy": GOOD_KEY, "c": "no"}


def test_they_end_long_before_their_grace_period(cluster):
    cluster.kubectl("delete", "pod", "stopped-harness", "stopped-orchestrator", "--timeout=30s")


def test_the_orchestrator_needs_its_role(cluster):
    code, log = last_words(cluster, "powerless")
    assert code == 1
    assert "may not create sandboxes" in log
