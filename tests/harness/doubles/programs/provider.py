"""A TLS model server that accepts one key. It logs the key that it got, and never sends it back."""

import json
import ssl

import startup
from serving import serve

FILES = "/etc/provider"
KEY_HEADERS = ("x-api-key", "x-goog-api-key", "api-key")
TOOL_CALL = {"id": "call-1", "type": "function", "function": {"name": "ready", "arguments": "{}"}}


def model_of(request):
    try:
        return json.loads(request.body())["model"]
    except (ValueError, KeyError, TypeError):
        return None


def main():
    accepted = startup.read(f"{FILES}/accepted-key").decode()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(f"{FILES}/tls.crt", f"{FILES}/tls.key")

    def respond(request):
        if request.route == "GET /healthz":
            return 200, {"ok": True}
        key = request.bearer() or next(filter(None, map(request.headers.get, KEY_HEADERS)), None)
        model = model_of(request)
        request.notes.update(key=key, model=model)
        if key != accepted:
            return 401, {"error": {"message": "invalid API key"}}
        if model == "busy":
            return 429, {"error": {"message": "rate limit reached"}}
        if model == "missing":
            return 404, {"error": {"message": "no such model"}}
        return 200, {"model": model, "choices": [{"message": {"role": "assistant", "tool_calls": [TOOL_CALL]}}]}

    serve(respond, 8443, tls=tls)


if __name__ == "__main__":
    main()
