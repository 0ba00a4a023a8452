"""The status page of the router or of egress's sidecar, or Envoy's `/ready`. `POST /double/fault` sets its fault."""

import json
import sys

import startup
from serving import log, serve

fault = {"message": ""}


def respond(request):
    if request.route == "POST /double/fault":
        fault.update(json.loads(request.body()))
        log(msg="health check failed" if fault["message"] else "healthy again")
        return 200, {"result": None}
    if request.route == "GET /ready":
        return (503, fault["message"]) if fault["message"] else (200, "LIVE\n")
    if request.path == "/statusz?format=json":  # Like upstream's, it answers 200 however it is.
        health = {name: {"healthy": True} for name in ("dataplane", "k8s_api")}
        return 200, {"health": {**health, "ate_api": {"healthy": not fault["message"], **fault}}}
    return None


if sys.argv[1] == "egress":
    startup.trust("/run/actor-id-ca-certs/ca.crt")
serve(respond, {"router": 4040, "egress": 15000}[sys.argv[1]])
