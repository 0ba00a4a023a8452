"""What every Harness container needs, be it a Harness or a check."""

import os

import startup

STAND_IN = "jr2-held-"
CONTROL_URL = "http://127.0.0.1:8081"
EGRESS_URL = "http://127.0.0.1:15001"
_TRUST_VARIABLES = ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO")


def load():
    """Check the variables, and return the content of harness.json."""
    config = startup.json_object(startup.variable("JR2_HARNESS_JSON"), "JR2_HARNESS_JSON")
    if provider := config.get("provider"):
        startup.require(provider.get("id") and provider.get("baseUrl"), "the provider needs an id and a baseUrl")
        startup.require(provider.get("api") == "openai-completions", "the provider's api is not openai-completions")
        startup.require("apiKey" not in provider, "JR2_HARNESS_JSON holds an apiKey")
    _expect("JR2_CUSTODIAN_URL", CONTROL_URL)
    _expect("JR2_SANDBOX_TOKEN", f"{STAND_IN}JR2_SANDBOX_TOKEN")
    if any(value == STAND_IN + name for name, value in os.environ.items() if name != "JR2_SANDBOX_TOKEN"):
        # A Stand-in is of use only through the Custodian.
        _expect("HTTPS_PROXY", EGRESS_URL)
        _expect("NODE_USE_ENV_PROXY", "1")
        for name in _TRUST_VARIABLES:
            startup.variable(name)
    for path in {os.environ.get(name) for name in _TRUST_VARIABLES} - {None}:
        startup.trust(path)
    return config


def _expect(name, value):
    startup.require(startup.variable(name) == value, f"{name} is not {value}")
