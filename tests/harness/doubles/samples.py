"""Settings that the doubles accept. The derived values are jr2's worked examples for the key 00 01 ... 1f."""

import json

ORCHESTRATOR_ENV = {
    "JR2_INSTANCE_TOKEN": "a" * 48,
    "JR2_PUBLISH_TOKEN": "b" * 48,
    "JR2_SIGNING_KEY": "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=",
    "JR2_INSTANCE_HARNESS_TOKEN": "jr2-instance-harness.Bv2B-P63MqNQlDoQgVrH5UV4_L3Ra21OrCd1jrRYQUw",
    "JR2_NAMESPACE": "default",
    "NODE_EXTRA_CA_CERTS": "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt",
}
HARNESS_ENV = {
    "JR2_HARNESS_JSON": "{}",
    "JR2_MENU_ONLY": "1",
    "JR2_CUSTODIAN_URL": "http://127.0.0.1:8081",
    "JR2_SANDBOX_TOKEN": "jr2-held-JR2_SANDBOX_TOKEN",
    "JR2_CONVERSATIONS_DIR": "/tmp",
    "JR2_HARNESS_TOKEN_SHA256": "dm3NFYQ_cVUrEMBN1KPf92Qk3RcAuzGuEF_BEe_xB60",
}
_TARGET = {"scheme": "https", "host": "chat.invalid", "port": 443, "secrets": ["CHAT_TOKEN"]}
EFFECTOR_FILES = {
    "key": "UWvAqORNRduOXVai62NS3d-Rc2z7KrhJ6CULmLtrQaU",
    "effector.json": json.dumps({"version": 1, "placement": "instance", "targets": [_TARGET]}),
    "CHAT_TOKEN": "12345678",
}


def effector_env(folder):
    return {
        "POD_NAME": "effector",
        "POD_IP": "127.0.0.1",
        "JR2_EFFECTOR_PORT": "8082",
        "JR2_EFFECTOR_KEY": f"{folder}/key",
        "JR2_EFFECTOR_CONFIG": f"{folder}/effector.json",
        "JR2_EFFECTOR_SECRETS": str(folder),
        "JR2_EFFECTOR_DRAIN_SECONDS": "25",
        "HOME": "/tmp",
    }
