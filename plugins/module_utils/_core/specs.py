"""Argument specs that several modules share. It imports nothing, so it loads where a library is missing."""

from __future__ import annotations

from typing import Any

Spec = dict[str, dict[str, Any]]

# The names, aliases and types are those of kubernetes.core, so that one set of `module_defaults` serves both.
CONNECTION_OPTIONS: Spec = {
    "kubeconfig": {"type": "raw", "no_log": True},
    "context": {"type": "str"},
    "host": {"type": "str"},
    "api_key": {"type": "str", "no_log": True},
    "username": {"type": "str"},
    "password": {"type": "str", "no_log": True},
    "validate_certs": {"type": "bool", "aliases": ["verify_ssl"]},
    "ca_cert": {"type": "path", "aliases": ["ssl_ca_cert"]},
    "client_cert": {"type": "path", "aliases": ["cert_file"]},
    "client_key": {"type": "path", "aliases": ["key_file"]},
    "proxy": {"type": "str"},
    "no_proxy": {"type": "str"},
    "proxy_headers": {
        "type": "dict",
        "options": {
            "proxy_basic_auth": {"type": "str", "no_log": True},
            "basic_auth": {"type": "str", "no_log": True},
            "user_agent": {"type": "str"},
        },
    },
    "persist_config": {"type": "bool"},
    "impersonate_user": {"type": "str"},
    "impersonate_groups": {"type": "list", "elements": "str"},
}

CLUSTER_OPTIONS: Spec = {**CONNECTION_OPTIONS, "cluster_uid": {"type": "str"}, "timeout": {"type": "raw"}}

# For the modules behind the roles. Their action fills both, so that no secret is ever a task's argument.
ROLE_OPTIONS: Spec = {
    "variables": {"type": "dict", "default": {}, "no_log": True},
    "controller": {"type": "dict", "default": {}, "no_log": True},
}


# For a playbook that must know, before its first write, that a later platform will not refuse.
REFUSE_ONLY: Spec = {"refuse_only": {"type": "bool", "default": False}}
