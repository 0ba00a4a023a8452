"""What decides whether a backup fits, and whether a dump is whole."""

from dataclasses import replace

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.errors import Failure
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.saved import scripts
from ansible_collections.agentinfra.kube.plugins.module_utils._substrate.saved.contents import Identity

DUMP = b"COPY actors FROM stdin;\nrow\n\\.\n--\n-- PostgreSQL database dump complete\n--\n\n\\unrestrict key\n"
SAVED = Identity("v1", "a" * 40, "b" * 40, bundled=True, schema="public", postgres="18", snapshots="gcs")


def test_a_whole_dump_is_committed_however_it_is_split():
    script = b"".join(scripts.load((bytes([byte]) for byte in DUMP), "it's"))
    assert DUMP in script
    assert script.endswith(b"from the backup it''s';\nCOMMIT;\n")


def test_a_dump_that_is_cut_off_is_not_committed():
    with pytest.raises(Failure, match="cut off"):
        for chunk in scripts.load([DUMP[:30]], "id"):
            assert b"COMMIT;" not in chunk


@pytest.mark.parametrize(
    ("wanted", "words"),
    [
        ({"commit": "c" * 40}, "It is of version v1"),
        ({"version": "v2"}, "It is of version v1"),
        ({"bundled": False, "postgres": ""}, "Take the url out"),
        ({"postgres": "17"}, "PostgreSQL 18, which 17 cannot load"),
    ],
)
def test_a_backup_fits_only_its_own_kind_of_install(wanted, words):
    (misfit,) = SAVED.misfits(replace(SAVED, **wanted))
    assert words in misfit


@pytest.mark.parametrize("postgres", ["18", "19", ""])
def test_a_postgres_that_is_not_older_fits(postgres):
    assert list(SAVED.misfits(replace(SAVED, postgres=postgres))) == []
