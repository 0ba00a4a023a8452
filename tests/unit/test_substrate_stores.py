"""Which connection strings, settings and images count as the same store."""

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.live import stores
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.render.database import BUNDLED_URL

URL = "postgresql://ate:one@db.example.org/ate"


@pytest.mark.parametrize(
    "other",
    [
        "postgres://other:t%40w:o@DB.example.org:5432/ate?sslmode=require&password=a@b",
        "postgresql://ate@db.example.org.",
        "postgresql:///ate?host=db.example.org",
        "host=db.example.org port = 5432 password='a \\' dbname=x' dbname='ate'\n",
    ],
)
def test_the_login_and_the_spelling_do_not_change_the_database(other):
    assert stores.database_of(other) == stores.database_of(URL)


@pytest.mark.parametrize(
    "other",
    [
        "postgresql://ate:one@db2.example.org/ate",
        "postgresql://ate:one@db.example.org:6432/ate",
        "postgresql://ate:one@db.example.org/Ate",
        "postgresql://ate:one@db.example.org/ate?dbname=other",
        "postgresql://other:one@db.example.org",
        "postgresql://ate:one@[::1]:5432,db.example.org/ate",
    ],
)
def test_the_host_the_port_and_the_name_do(other):
    assert stores.database_of(other) not in (stores.database_of(URL), stores.BUNDLED, "")


def test_the_bundled_database_is_known_by_either_of_its_names():
    long_name = "postgres://postgres@postgres.ate-system.svc.cluster.local/atepg"
    assert stores.database_of(BUNDLED_URL) == stores.database_of(long_name) == stores.BUNDLED


def test_a_store_is_its_backend_and_its_endpoint_without_a_login():
    s3 = {"ATE_STORAGE_BACKEND": "s3", "AWS_REGION": "here"}
    assert stores.snapshot_store(s3) == "s3"
    assert stores.snapshot_store({**s3, "AWS_ENDPOINT_URL": "http://me:pw@Minio:9000/"}) == "s3 at http://minio:9000"
