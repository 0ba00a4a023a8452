"""Checks that a double makes before it serves. Each ends the process with a line that names what is wrong."""

import json
import os
import ssl
import sys
import tempfile
from pathlib import Path


def require(condition, complaint):
    if not condition:
        sys.exit(f"cannot start: {complaint}")


def variable(name):
    require(os.environ.get(name), f"{name} is not set")
    return os.environ[name]


def read(path):
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        sys.exit(f"cannot start: {path}: {error.strerror}")
    require(content, f"{path} is empty")
    return content


def json_object(text, source):
    try:
        parsed = json.loads(text)
    except ValueError:
        parsed = None
    require(isinstance(parsed, dict), f"{source} is not a JSON object")
    return parsed


def manifest(path):
    parsed = json_object(read(path), path)
    require(parsed.get("version") == 1, f"{path} is not version 1")
    return parsed


def writable(folder):
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        sys.exit(f"cannot start: cannot write in {folder}: {error.strerror}")


def trust(path):
    """Return a client's TLS settings that trust only the certificates in `path`."""
    read(path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    try:
        context.load_verify_locations(path)
    except ssl.SSLError:
        sys.exit(f"cannot start: {path} holds no usable certificates")
    return context
