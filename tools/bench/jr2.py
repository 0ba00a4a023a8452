"""An unchanged site.yml beside its peers, and how it grows with an Instance and with a fleet."""

import tempfile

from tests.harness.cluster import ControlPlane
from tests.harness.jr2.cases import OFFLINE, case_objects, case_variables
from tests.harness.jr2.folders import MODEL, make_folder
from tests.harness.kube import Kube
from tests.harness.programs.registry import running_registry

from .timing import Bench, Command


def beside_peers(bench: Bench) -> None:
    kube = Kube(bench.cluster, "parity-full")
    kube.apply(*case_objects("full", "given"))
    site = bench.site("full", case_variables("full"))
    bench.run(site)
    # The peers get a namespace of their own, and the same contents but for what a server has added.
    Kube(bench.cluster, "peer").make_namespace()
    objects = case_objects("full", "expected", "peer")
    live = kube.get(*(f"{body['kind']}/{body['metadata']['name']}" for body in objects))["items"]
    for body, stored in zip(objects, live, strict=True):
        body.update({key: stored[key] for key in ("data", "description") if key in stored})
    ours, listed, each, _ = bench.medians(
        f"The case `full`, unchanged ({len(objects)} objects; site.yml also checks the operator's)",
        {
            "site.yml": site,
            "one kubernetes.core.k8s task": bench.play("list", bench.k8s_task("list", objects)),
            "one such task for each object": bench.play(
                "each", *(bench.k8s_task(f"one-{n}", [o]) for n, o in enumerate(objects))
            ),
            "kubectl apply --server-side": bench.kubectl("kubectl", objects),
        },
    )
    bench.goal("site.yml / the list task", ours.seconds / listed.seconds, at_most=1)
    bench.goal("a task for each object / site.yml", each.seconds / ours.seconds, at_least=15)


def from_a_folder(bench: Bench) -> None:
    """The image is in the registry from the start, so no builder is needed."""
    folder = make_folder(bench.scratch / "support", files={"images/default/Dockerfile": "FROM scratch\n"})
    name, tag = "jr2-sandbox-support-default", "cba99f355e7b-amd64"
    with running_registry(bench.scratch / "registry") as registry:
        registry.push_image(name, tag)
        by_folder = {
            "jr2_instance_path": str(folder),
            "jr2_env": {"ANTHROPIC_API_KEY": "a-model-key"},
            "jr2_registry": registry.address,
            "jr2_platforms": ["linux/amd64"],
        }
        by_variables = {
            "jr2_name": "support",
            "jr2_secrets": [{"name": "ANTHROPIC_API_KEY", "value": "a-model-key"}],
            "jr2_git_credentials": [{"match": "*", "token": "JR2_GIT_TOKEN", "sshKey": "jr2-git-ssh"}],
            "jr2_menu_models": [MODEL],
            "jr2_workspaces": [{"workflow": "task", "models": [MODEL], "repos": []}],
            "jr2_sandbox_images": {"default": {"ref": f"{registry.address}/{name}:{tag}", "user": ""}},
        }
        ours, plain = bench.medians(
            "A folder like the scaffold, unchanged",
            {
                "from the folder": bench.site("folder", OFFLINE | by_folder),
                "the same Instance from variables": bench.site("variables", OFFLINE | by_variables),
            },
        )
    bench.goal("the folder / the variables", ours.seconds / plain.seconds, at_most=1.3)


def with_size(bench: Bench) -> None:
    def site(count: int) -> Command:
        secrets = [
            {"name": f"KEY_{n}", "value": f"value-{n}", "hosts": [f"host-{n}.example.com"]} for n in range(count)
        ]
        workspaces = [{"workflow": f"workflow-{n}", "secrets": [f"KEY_{n}"]} for n in range(count)]
        return bench.site(
            f"size-{count}",
            {**OFFLINE, "jr2_name": f"size-{count}", "jr2_secrets": secrets, "jr2_workspaces": workspaces},
        )

    small, large = bench.medians("Workspaces and held secrets, unchanged", {f"{n} and {n}": site(n) for n in (10, 100)})
    bench.goal("100 / 10", large.seconds / small.seconds, at_most=5)
    bench.goal("megabytes resident at 100", large.megabytes, at_most=300)


def with_a_fleet(bench: Bench) -> None:
    def site(count: int) -> Command:
        inventory = bench.file(f"fleet-{count}.ini", "[fleet]\n" + "\n".join(f"fleet-{n}" for n in range(count)))
        variables = {
            **case_variables("menu-agents"),
            "agentinfra_hosts": "fleet",
            "jr2_name": "{{ inventory_hostname }}",
        }
        variables |= {"jr2_namespace": None, "jr2_secrets": variables["jr2_secrets"][:1]}
        return bench.site("fleet", variables, "--inventory", inventory, "--forks=10")

    one, twenty = bench.medians("A fleet, unchanged, with 10 forks", {"1 Instance": site(1), "20 Instances": site(20)})
    bench.goal("20 / 1", twenty.seconds / one.seconds, at_most=12)


def main() -> bool:
    with ControlPlane() as cluster, tempfile.TemporaryDirectory() as scratch:
        bench = Bench(cluster, scratch)
        for measure in (beside_peers, from_a_folder, with_size, with_a_fleet):
            measure(bench)
    return bench.missed
