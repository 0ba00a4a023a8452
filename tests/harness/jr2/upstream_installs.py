"""Instances as `jr2 up` leaves them, written with client-side `kubectl apply`, on the doubles' images."""

import base64
import copy
import json

import yaml

from tests.harness.cluster.pki import Authority
from tests.harness.doubles import BUSYBOX_IMAGE, CUSTODIAN_IMAGE, KIT, REGISTRY
from tests.harness.kube import manifest, workload

from .cases import case_objects, case_variables
from .instance import ON_NODES

_PINNED_ENVOY = "envoy:distroless-v1.39.1@sha256:eb2c01c13125d1629637cb4e4cce7207009fb7cc2c8027f9742758549d15b6f4"
OLD_CREDENTIALS = ("canary-old-git-token", "canary-old-provider-key", "canary-old-held-value", "canary-old-clone-token")


def variables_for(case, namespace):
    # The case's hosts are not the test's own, so nothing may call them.
    return {**case_variables(case), **ON_NODES, "jr2_namespace": namespace, "jr2_provider_preflight": False}


def install_0_5_1(kube):
    """The parity case `full`."""
    kube.apply(*case_objects("full", "given", kube.namespace))
    text = json.dumps(case_objects("full", "expected", kube.namespace))
    text = text.replace(f"registry.example.com/mirror/{_PINNED_ENVOY}", CUSTODIAN_IMAGE)
    objects = {
        (body["kind"], body["metadata"]["name"]): body
        for body in json.loads(text.replace("registry.example.com/mirror", REGISTRY))
    }
    held = objects["ConfigMap", "jr2-held"]["data"]
    held["program.lua"] = (KIT / "@jr2/orchestrator/src/custodian.lua").read_text()
    ca, leaves = Authority("jr2 held-secret CA (full)"), {}
    for key in (key for key in held if key.startswith("held-")):
        for host in (host for secret in json.loads(held[key])["secrets"] for host in secret["hosts"]):
            leaves[f"{host['leaf']}.crt"], leaves[f"{host['leaf']}.key"] = ca.issue("CN=leaf", [host["host"]])
    trust = objects["ConfigMap", "jr2-ca"]["data"]
    trust |= {
        "extra.crt": trust["ca.crt"] + ca.cert_pem,
        "bundle.crt": trust["ca.crt"] + ca.cert_pem,
        "upstream.crt": trust["ca.crt"],
    }
    generated = {"jr2-held-ca": {"ca.crt": ca.cert_pem, "ca.key": ca.key_pem}, "jr2-held-tls": leaves}
    for (kind, name), body in objects.items():
        if kind == "Secret":
            data = body.pop("data")
            body["stringData"] = generated.get(name) or {
                key: base64.b64decode(value).decode() for key, value in data.items()
            }
    kube(
        "apply",
        "--server-side",
        "--field-manager=jr2",
        "--filename=-",
        input=json.dumps(objects.pop(("ConfigMap", "jr2-ca"))),
    )
    shared = objects.pop(("PriorityClass", "jr2-sandbox"))
    if not kube.get("priorityclass", "jr2-sandbox"):
        kube.apply(shared)
    _install_operator(kube)
    kube.apply(*objects.values())


def install_0_3_0(kube):
    """What the case `menu-agents` was at 0.3.0, with what 0.2.x left in it. Its own images only sleep."""
    given = case_objects("menu-agents", "given", kube.namespace)
    labels = given[1]["metadata"]["labels"]
    del given[1]["data"]["JR2_PUBLISH_TOKEN"]
    given[1]["stringData"] = {"GIT_TOKEN": OLD_CREDENTIALS[0]}
    kube.apply(*given)
    unchanged = [
        body
        for body in case_objects("menu-agents", "expected", kube.namespace)
        if body["kind"] in ("PersistentVolumeClaim", "ServiceAccount", "RoleBinding")
        or (body["kind"], body["metadata"]["name"]) == ("Service", "jr2-instance-harness")
    ]
    volumes = [
        {"name": "state", "persistentVolumeClaim": {"claimName": "jr2-state"}},
        {"name": "held", "configMap": {"name": "jr2-held", "items": [{"key": "held.json", "path": "held.json"}]}},
    ]
    container = {
        "name": "orchestrator",
        "image": BUSYBOX_IMAGE,
        "env": [{"name": "JR2_CONTENT_HASH", "value": "abc"}],
        "volumeMounts": [
            {"name": "state", "mountPath": "/instance/.jr2"},
            {"name": "held", "mountPath": "/etc/jr2/held"},
        ],
    }
    orchestrator = workload(
        "Deployment", "jr2-orchestrator", container, {"volumes": volumes}, strategy={"type": "Recreate"}
    )
    harness = workload("Deployment", "jr2-instance-harness", {"name": "harness"}, strategy={"type": "Recreate"})
    for body in (orchestrator, harness):
        body["metadata"]["labels"] = {**labels, "jr2.dev/version": "0.3.0", "jr2.dev/content-hash": "abc"}
        body["spec"]["template"]["metadata"]["labels"] |= copy.copy(labels)
    wide = [{"apiGroups": [""], "resources": ["secrets", "pods", "pods/exec"], "verbs": ["*"]}]
    kube.apply(
        *unchanged,
        manifest("Role", "jr2-orchestrator", "rbac.authorization.k8s.io/v1", labels, rules=wide),
        manifest(
            "ConfigMap", "jr2-held", labels=labels, data={"held.json": "{}", "envoy.json": "{}", "custodian.lua": "--"}
        ),
        manifest("Secret", "jr2-harness-env", labels=labels, stringData={"JR2_PROVIDER_API_KEY": OLD_CREDENTIALS[1]}),
        manifest("Secret", "jr2-held-secrets", labels=labels, stringData={"ANTHROPIC_API_KEY": OLD_CREDENTIALS[2]}),
        orchestrator,
        harness,
    )
    # 0.3.0 no longer wrote 0.2.x's key, which leaves it in `data` with no trace in the last applied manifest.
    kube.apply(manifest("Secret", "jr2-harness-env", labels=labels, stringData={"LOG_LEVEL": "debug"}))
    kube.create(
        manifest(
            "Secret", "jr2-git-5bb6f1cd", stringData={"username": "x-access-token", "password": OLD_CREDENTIALS[3]}
        )
    )


def _install_operator(kube):
    text = (
        (KIT / "@jr2/cli/manifests/operator.yaml")
        .read_text()
        .replace("controller:latest", f"{REGISTRY}/jr2-operator:0.5.1")
    )
    if kube.get("namespace", "jr2-system") is None:
        kube.apply(*filter(None, yaml.safe_load_all(text.replace("jr2-control\n", "parity-full-control\n"))))
        kube.cluster.kubectl(
            "label", "--namespace=jr2-system", "deployment/jr2-controller-manager", "jr2.dev/version=0.5.1"
        )
