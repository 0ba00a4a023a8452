from tests.harness.kube import manifest


def config_map(name="settings", **data):
    return manifest("ConfigMap", name, data=data or {"a": "1"})


def secret(name="login", **data):
    return manifest("Secret", name, stringData=data)


def service(name="web"):
    return manifest("Service", name, spec={"selector": {"app": name}, "ports": [{"port": 80}]})


def claim(name="data", size="1Gi"):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return manifest("PersistentVolumeClaim", name, spec=spec)


def job(name="migrate", image="localhost/busybox:1", script="true", **spec):
    container = {"name": "main", "image": image, "command": ["sh", "-c", script]}
    pod = {"restartPolicy": "Never", "terminationGracePeriodSeconds": 0, "containers": [container]}
    return manifest("Job", name, "batch/v1", spec={"backoffLimit": 0, "template": {"spec": pod}, **spec})


def definition(group, versions=("v1",), **more):
    """The last version is the stored one."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {"served": True, "schema": schema, "subresources": {"status": {}}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": name, "storage": name == versions[-1], **served} for name in versions],
        **more,
    }
    return manifest("CustomResourceDefinition", f"widgets.{group}", "apiextensions.k8s.io/v1", spec=spec)


def widget(group, name="one", version="v1", size=1):
    return manifest("Widget", name, f"{group}/{version}", spec={"size": size})


def webhook(name, client, group, resources=("widgets",), operations=("CREATE", "UPDATE"), kind="Validating", **more):
    rule = {"apiGroups": [group], "apiVersions": ["*"], "operations": list(operations), "resources": list(resources)}
    hook = {
        "name": f"{name}.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 2,
    }
    hook |= {"clientConfig": client, "rules": [rule], **more}
    return manifest(f"{kind}WebhookConfiguration", name, "admissionregistration.k8s.io/v1", webhooks=[hook])


def diff_text(result):
    return "\n".join(f"{entry['before_header']}\n{entry['before']}\n{entry['after']}" for entry in result["diff"])


def main_container(body):
    return body["spec"]["template"]["spec"]["containers"][0]


def nested_aliases():
    """A few hundred bytes of YAML that expand to 387 million values."""
    levels = (f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else 'x'] * 9)}]" for n in range(9))
    return f"{{{', '.join(levels)}}}"
