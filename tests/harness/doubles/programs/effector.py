"""A double of the Effector: it checks its settings and its caller's key, and performs no Effect."""

import os
import re
from pathlib import Path

import startup
from serving import serve


def check_targets(config, secrets):
    startup.require(config.get("placement") in ("instance", "sandbox"), "effector.json has no valid placement")
    startup.require(isinstance(config.get("targets"), list), "effector.json has no list of targets")
    for target in config["targets"]:
        valid = target.get("scheme") in ("http", "https") and target.get("host") and isinstance(target.get("port"), int)
        startup.require(valid and isinstance(target.get("secrets"), list), f"the target {target} is malformed")
        for name in target["secrets"]:
            value = startup.read(secrets / name).removesuffix(b"\n").removesuffix(b"\r")
            startup.require(len(value) >= 8, f"the secret {name} is shorter than 8 bytes")


def number(name):
    text = startup.variable(name)
    startup.require(text.isdecimal() and int(text) > 0, f"{name} is not a positive whole number")
    return int(text)


def main():
    startup.variable("POD_NAME")
    startup.variable("POD_IP")
    number("JR2_EFFECTOR_DRAIN_SECONDS")
    key = startup.read(startup.variable("JR2_EFFECTOR_KEY")).decode()
    startup.require(re.fullmatch(r"[\w-]{43}", key), "the file JR2_EFFECTOR_KEY does not hold an Effector key")
    config = startup.manifest(startup.variable("JR2_EFFECTOR_CONFIG"))
    check_targets(config, Path(startup.variable("JR2_EFFECTOR_SECRETS")))
    startup.writable(startup.variable("HOME"))
    if "JR2_CA_FILE" in os.environ:
        startup.trust(os.environ["JR2_CA_FILE"])

    def respond(request):
        if request.route == "GET /healthz":
            return 200, {"ok": True}
        if request.bearer() != key:
            return 401, {"error": "unknown key"}
        return (200, {"ok": True}) if request.route == "GET /double/authorized" else None

    serve(respond, number("JR2_EFFECTOR_PORT"))


if __name__ == "__main__":
    main()
