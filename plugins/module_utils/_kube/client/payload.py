"""A request's body, as JSON that means the same to a YAML parser. The API server reads an apply with one."""

from __future__ import annotations

import json
import re
from typing import Any

# YAML takes these for line breaks, or refuses them. Escaping everything would not do: it also refuses the two
# escapes that JSON writes for an emoji.
_NOT_FOR_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def encoded(body: Any) -> bytes:
    text = json.dumps(body, separators=(",", ":"), ensure_ascii=False)
    return _NOT_FOR_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()
