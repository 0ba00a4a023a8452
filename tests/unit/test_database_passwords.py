"""Substrate's API server logs its database URL, and a failed wait shows that log."""

import json
from urllib.parse import quote

import pytest
from ansible_collections.agentinfra.kube.plugins.module_utils._core.redaction import MASK, Redactor

PASSWORDS = ["QQ7", "QQQQ@ZZZZ", "QQQQ ZZZZ", "QQ/ZZ#QQ?ZZ", 'QQ","ZZ', "QQ&ZZ<QQ", "QQ'ZZ QQ", "QQ\\ZZ", "QQé%zZZ"]


def strings(password):
    escaped = password.replace("\\", "\\\\").replace("'", "\\'")
    for written in (password, quote(password, safe="")):
        yield f"postgresql://ate:{written}@db.example:5432/ate?sslmode=require"
        yield f"postgres://ate@server:{written}@db.example/ate"
        yield f"postgres://db.example/ate?user=ate&password={written}&sslmode=require"
    yield f"host=db.example password='{escaped}' user=ate"
    yield f"host=db.example\nsslpassword = '{escaped}'\nuser=ate"
    yield "host=db.example password=" + escaped.replace(" ", "\\ ")


def lines(text):
    as_json = json.dumps({"msg": "flags", "postgres-connection-string": text, "next": "kept"}, separators=(",", ":"))
    yield from (text, as_json, as_json.replace("&", "\\u0026").replace("/", "\\/"), json.dumps({"line": as_json}))
    yield f"level=INFO postgres-connection-string={json.dumps(text, ensure_ascii=False)} next=kept"
    yield f"cannot parse `{text}`: bad"


def knowing(*secrets):
    redactor = Redactor()
    for secret in secrets:
        redactor.learn(secret)
    return redactor


@pytest.mark.parametrize("password", PASSWORDS)
def test_no_spelling_is_shown_whether_or_not_the_secret_could_be_read(password):
    for text in strings(password):
        for line in lines(text):
            # The last has secrets that are also the words by which a password is found.
            for redactor in (knowing(), knowing(text), knowing("postgres", "password")):
                shown = redactor.scrub_log(f"before\n{line}\nafter")
                assert "QQ" not in shown and "ZZ" not in shown, line
                assert shown.startswith("before\n") and shown.endswith("\nafter")


@pytest.mark.parametrize(
    "secret", ["postgres://ate:QQ%40ZZ@db/ate", "postgres:///?password=QQ%40ZZ", "user=a password='QQ@ZZ'"]
)
def test_a_known_password_is_masked_without_its_url(secret):
    assert knowing(secret).scrub_log("tried QQ@ZZ and QQ%40ZZ") == f"tried {MASK} and {MASK}"


@pytest.mark.parametrize("cause", ['invalid port \\":QQ\\" after host', 'invalid URL escape "%QQ"'])
def test_the_part_that_go_cannot_parse_is_masked(cause):
    assert "QQ" not in knowing().scrub_log(cause)


def test_the_rest_of_the_line_stays():
    for line in (
        '{"url":"postgres://ate:HIDDEN@db/ate","msg":"no route"}',
        '{"url":"host=db password=HIDDEN","msg":"no route"}',
        "cannot parse `host=db password=HIDDEN`: no route",
        'postgresql://postgres@postgres.ate-system.svc:5432/atepg: password authentication failed for user "ate"',
    ):
        assert knowing().scrub_log(line) == line.replace("HIDDEN", MASK)


def test_a_secret_that_holds_a_password_is_masked_whole():
    secret = "token-QQ password=ZZ"
    assert knowing(secret).scrub_log(f"got {secret}") == f"got {MASK}"


def test_a_jwt_is_masked_even_if_its_end_was_cut_off():
    token = "eyJhbGciOiJFUzI1NiJ9.eyJzdWIiOiJhIn0.QQ-ZZ_QQ"
    for text in (token, token[:30]):
        for line in lines(text):
            assert knowing().scrub_log(line) == line.replace(text, MASK)
    assert knowing().scrub_log("keyJsonWebTokenValidator.parse") == "keyJsonWebTokenValidator.parse"


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        *(("", text) for text in ("postgres://a:", 'invalid port ":', "eyJ", "[]byte{")),
        *((text, "\\") for text in ('invalid port ":', 'invalid URL escape "')),
    ],
)
def test_the_longest_line_that_a_log_can_have_is_not_searched_again_from_each_start(start, repeated):
    """That would take many minutes."""
    line = start + repeated * ((1 << 20) // len(repeated))
    assert knowing().scrub_log(f"{line}\npostgres://a:QQ@db") == f"{line}\npostgres://a:{MASK}@db"
