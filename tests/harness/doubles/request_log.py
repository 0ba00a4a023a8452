"""Reading the request log that each double prints."""

import json


def logged_requests(output):
    """Return the requests in a double's output, each with at least `method`, `path` and `status`."""
    return [json.loads(line) for line in output.splitlines() if line.startswith('{"method"')]
