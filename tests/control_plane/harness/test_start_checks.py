"""The Harness and the Effector refuse to start when one thing is wrong. test_images.py starts them with all right."""

import sys

import pytest

from tests.harness.cluster.processes import run
from tests.harness.doubles.names import PROGRAMS
from tests.harness.doubles.samples import EFFECTOR_FILES, HARNESS_ENV, effector_env


def complaint_of(name, env, folder):
    done = run(sys.executable, "-S", PROGRAMS / f"{name}.py", env=env, cwd=folder, check=False, timeout=30)
    assert done.returncode == 1
    return done.stderr


@pytest.mark.parametrize(
    ("complaint", "change"),
    [
        ("not a JSON object", {"JR2_HARNESS_JSON": "["}),
        ("not openai-completions", {"JR2_HARNESS_JSON": '{"provider": {"id": "a", "baseUrl": "b", "api": "c"}}'}),
        ("JR2_SANDBOX_TOKEN is not jr2-held-", {"JR2_SANDBOX_TOKEN": "the-real-token"}),
        ("JR2_HARNESS_TOKEN_SHA256 is not a", {"JR2_HARNESS_TOKEN_SHA256": "0" * 64}),
        ("HTTPS_PROXY is not set", {"OPENAI_API_KEY": "jr2-held-OPENAI_API_KEY"}),
        ("absent.crt", {"NODE_EXTRA_CA_CERTS": "absent.crt"}),
        ("cannot write in absent", {"JR2_CONVERSATIONS_DIR": "absent"}),
    ],
)
def test_harness(tmp_path, complaint, change):
    assert complaint in complaint_of("harness", HARNESS_ENV | change, tmp_path)


@pytest.mark.parametrize(
    ("complaint", "files", "env"),
    [
        ("POD_IP is not set", {}, {"POD_IP": ""}),
        ("JR2_EFFECTOR_DRAIN_SECONDS", {}, {"JR2_EFFECTOR_DRAIN_SECONDS": "2.5"}),
        ("no usable certificates", {}, {"JR2_CA_FILE": "key"}),
        ("not hold an Effector key", {"key": EFFECTOR_FILES["key"] + "\n"}, {}),
        ("not version 1", {"effector.json": "{}"}, {}),
        ("CHAT_TOKEN is shorter", {"CHAT_TOKEN": "1234567\n"}, {}),
        ("absent/CHAT_TOKEN", {}, {"JR2_EFFECTOR_SECRETS": "absent"}),
    ],
)
def test_effector(tmp_path, complaint, files, env):
    for name, text in (EFFECTOR_FILES | files).items():
        (tmp_path / name).write_text(text)
    assert complaint in complaint_of("effector", effector_env(tmp_path) | env, tmp_path)
