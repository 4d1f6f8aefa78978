import json

import pytest

from pipeline.stages.audit.report import check

TOKEN = "ghp_" + "k7Qe2Zr9" * 4 + "w4Ty"
KEY_BODY = "MIIEvQ7IBADq9hki3G9w0BAQ4EFAASCBK8cwggSj2AgEAAoIBAQC7VJ"
PRIVATE_KEY = f"-----BEGIN {'PRIVATE'} KEY-----\n{KEY_BODY}\n{KEY_BODY}\n-----END {'PRIVATE'} KEY-----"


def lines_found(world):
    return [finding.line for finding in check(world.project).findings if finding.kind == "secret"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (f"- Publish with {TOKEN}, never with {TOKEN}.", [3]),
        (f"```sh\nexport GH_TOKEN={TOKEN}\n```", [4]),
        (f"<!-- {TOKEN} -->", [3]),
        (f"- Publish with {TOKEN[:9]}\u200b{TOKEN[9:]}.", [3]),
        ("- The staging password is Harbour2031!", [3]),
        ("- Connect to postgres://mill:t8Kq2vLx9p@db.internal/mill.", [3]),
        (PRIVATE_KEY, [3]),
        ("- Set `API_KEY=your-key-here` and `GH_TOKEN=$GH_TOKEN`.", []),
        ('```json\n{"password": "pass"}\n```', []),
        ("- Run it with `LOGIN_SECRET=only-for-local-tests`.", []),
        ("- The demo password is Harbour2031!\n  It is public. <!-- audit: keep -->", []),
    ],
)
def test_a_secret_is_found_at_its_line(world, text, lines, newline):
    world.write("CLAUDE.md", f"# Mill\n\n{text}\n".replace("\n", newline))
    assert lines_found(world) == lines


def test_it_fails_the_check_and_is_neither_shown_nor_stored(world):
    world.write("CLAUDE.md", b"- Caf\xe9 is open.\n" + f"- Publish with {TOKEN}.\n".encode())
    world.learn("never commit the vendor folder")
    runs = [world.cli("audit", "--check", code=1), world.cli("audit"), world.cli("audit", "--json")]
    assert all(TOKEN[4:14] not in done.stdout + done.stderr for done in runs)
    assert TOKEN[4:14].encode() not in world.stored_bytes()
    (finding,) = json.loads(runs[-1].stdout)
    assert (finding["kind"], finding["file"], finding["line"], finding["proposals"]) == ("secret", "CLAUDE.md", 2, [])
