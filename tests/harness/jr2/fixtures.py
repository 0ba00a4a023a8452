import pytest

from tests.harness.programs.builders import no_builder_environment
from tests.harness.programs.node import node_environment

from .instance import ALL_PARTS, MODEL_KEY, Instance


@pytest.fixture
def instance(cluster, kube):
    return Instance(cluster, kube)


@pytest.fixture
def by_folder(instance, tmp_path, monkeypatch):
    """An Instance that is told only its namespace and its model's key. A test adds `jr2_instance_path`.

    There is Node, a cache of the test's own, and no builder. Ask for it before `ansible`, which copies them.
    """
    for environment in (node_environment, no_builder_environment):
        for name, value in environment(tmp_path).items():
            monkeypatch.setenv(name, value)
    monkeypatch.delenv("JR2_GIT_TOKEN", raising=False)
    for name in ("jr2_name", *ALL_PARTS):
        del instance.variables[name]
    instance.variables.update(jr2_namespace=instance.kube.namespace, jr2_env={"ANTHROPIC_API_KEY": MODEL_KEY})
    return instance
