"""A double of the Harness: it checks its settings and its caller's token, and runs no Turn."""

import os
import re

import harness_settings
import startup
from serving import serve
from signing import bearer_digest


def main():
    harness_settings.load()
    digest = startup.variable("JR2_HARNESS_TOKEN_SHA256")
    startup.require(re.fullmatch(r"[\w-]{43}", digest), "JR2_HARNESS_TOKEN_SHA256 is not a base64url SHA-256")
    if os.environ.get("JR2_MENU_ONLY"):
        startup.writable(startup.variable("JR2_CONVERSATIONS_DIR"))

    def respond(request):
        if request.route == "GET /healthz":
            return 200, {"ok": True}
        if bearer_digest(request.bearer()) != digest:
            return 401, {"error": "unknown token"}
        return (200, {"ok": True}) if request.route == "GET /double/authorized" else None

    serve(respond, 8080)


if __name__ == "__main__":
    main()
