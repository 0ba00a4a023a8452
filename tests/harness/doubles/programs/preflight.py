"""A double of the provider preflight. It calls a model only at a configured baseUrl, never at a vendor's own host."""

import contextlib
import http.client
import json
import os
import sys
from urllib.parse import urlsplit

import harness_settings
import startup
from egress import connect

# The providers whose key is not named <PROVIDER>_API_KEY, of those that tests are likely to use.
KEY_NAMES = {
    "anthropic": ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN", "ANTHROPIC_API_KEY"],
    "azure": ["AZURE_OPENAI_API_KEY"],
    "github-copilot": ["COPILOT_GITHUB_TOKEN"],
    "google": ["GEMINI_API_KEY"],
    "huggingface": ["HF_TOKEN"],
}


def verdict(spec, config):
    provider, _, model = spec.partition("/")
    if provider == config.get("provider", {}).get("id"):
        return call(config["provider"]["baseUrl"], "/chat/completions", model, credential("JR2_PROVIDER_API_KEY"))
    base_url = config.get("catalog", {}).get(provider, {}).get("baseUrl")
    if not base_url:
        return f"warn=not called: {provider} has no configured baseUrl"
    headers = credential(*KEY_NAMES.get(provider, [f"{provider.upper().replace('-', '_')}_API_KEY"]))
    if not headers:
        return f"fault=no key for {provider}"
    return call(base_url, "/v1/messages" if provider == "anthropic" else "/chat/completions", model, headers)


def credential(*names):
    for name in names:
        if value := os.environ.get(name):
            return {"x-api-key": value} if name == "ANTHROPIC_API_KEY" else {"authorization": f"Bearer {value}"}
    return {}


def call(base_url, route, model, headers):
    url = urlsplit(base_url)
    body = json.dumps({"model": model, "messages": [{"role": "user", "content": "Call the tool."}]})
    headers = {"content-type": "application/json", **headers}
    try:
        with contextlib.closing(connect(url)) as connection:
            connection.request("POST", url.path.rstrip("/") + route, body, headers)
            reply = connection.getresponse()
            text = " ".join(reply.read().decode(errors="replace").split())
    except (OSError, http.client.HTTPException) as error:
        return f"fault={url.netloc}: {error}"
    if reply.status == 200:
        return "ok" if "tool_calls" in text else "warn=the model answered without calling the tool"
    return f"{'busy' if reply.status in (429, 503, 529) else 'fault'}={reply.status} {text[:300]}"


def main(specs):
    config = harness_settings.load()
    startup.require(specs and all("/" in spec for spec in specs), "name each model as PROVIDER/MODEL")
    failed = False
    for spec in specs:
        print(f"jr2.preflight model={spec} start", flush=True)
        result = verdict(spec, config)
        print(f"jr2.preflight model={spec} {result}", flush=True)
        failed |= result.startswith("fault=")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
