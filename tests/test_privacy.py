import json
import os
import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.extras.notes.recording import record_note
from pipeline.stages.distill.steps import plan_distill, write_packet
from pipeline.stages.review.editing import edit
from pipeline.text.redact import clip, redact

# Each `{n}` becomes n random characters, so that no key-shaped string is committed.
TEMPLATES = [
    "sk-ant-api03-{60}", "sk-proj-{48}", "sk-{48}", "sk_live_{24}", "rk_test_{24}", "whsec_{32}", "ghp_{36}",
    "gho_{36}", "github_pat_{60}", "glpat-{20}", "AKIA{16U}", "AIza{35}", "ya29.{50}", "GOCSPX-{28}",
    "xoxb-1234567890-{24}", "npm_{36}", "pypi-AgEI{50}", "hf_{34}", "gsk_{52}", "dop_v1_{64}", "shpat_{32}",
    "hvs.{24}", "SG.{22}.{43}", "eyJhbGciOiJIUzI1NiJ9.{30}.{43}", "xai-{60}", "lin_api_{40}", "sbp_{40}",
    "https://hooks.slack.com/services/T01/B02/{24}", "postgres://app:{14}@db.internal/shop",
    "redis://:{20}@localhost:6379", "https://{40}@example.com/team/shop.git", "Authorization: Bearer {32}",
    "Authorization: Basic {28}", "X-Api-Key: {32}", "curl -u deploy:{14} example.com", "mysql -uroot -p{12} shop",
    "export DEPLOY_TOKEN={24}", "export AWS_SECRET_ACCESS_KEY='{40}'", "export MAPS_KEY={30}", "DB_PASS={12}",
    "export SIGNER={32}", '"client_secret": "{32}"', "password: {12}", "api_key = '{32}'", "deploy --token {28}",
    "https://example.com/?access_token={30}", "AccountKey={60}==", "the password is {10}", "my api key is {32}",
    "le mot de passe est {10}", "Cookie: sessionid={32}", "https://example.com/blob?sig={40}",
    "-----BEGIN OPENSSH PRIVATE KEY-----\n{70}\n{70}\n-----END OPENSSH PRIVATE KEY-----",
]  # fmt: skip
HARMLESS = [
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "export SHA=9fceb02d0ae598e95dc970b74767f19372d61af8",
    "session 3cbd2399-52cb-46b7-8d31-9dc1acb202bf",
    "src/auth/token_store/secret_key_rotation.py:12",
    "export PATH=/opt/node-v20.11.1-linux-x64/bin:$PATH",
    "the token is expired and the password is wrong",
    "export TOKEN=$DEPLOY_TOKEN",
    "max_tokens=4096",
    "TOKEN_STORE=file PASSWORD_FILE=/run/secrets/db",
    "git checkout task-runner-for-the-nightly-build-2",
    "ssh://git@example.com:22/team/shop and http://localhost:3000/@vite/client",
    "def login(password: str, token: Token) -> None",
]


def test_a_password_that_is_a_plain_word():
    assert redact("the password is swordfish, log in") == "the password is [REDACTED], log in"


def planted(template):
    rng, secrets = random.Random(template), []

    class Filler(string.Formatter):
        def get_field(self, name, args, kwargs):
            alphabet = string.digits + (string.ascii_uppercase if name.endswith("U") else string.ascii_letters)
            secrets.append("A7" + "".join(rng.choices(alphabet, k=int(name.rstrip("U")) - 2)))
            return secrets[-1], name

    return Filler().format(template), secrets


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_secret_is_removed_even_where_a_cut_falls(template):
    text, secrets = planted(template)
    for kept in (redact(f"use {text} now"), *(clip(f"use {text}", limit) for limit in range(10, 90, 7))):
        assert not any(secret[:8] in kept for secret in secrets)


@pytest.mark.parametrize("text", HARMLESS)
def test_hashes_ids_and_paths_are_left_alone(text):
    assert redact(text) == text


FRAGMENTS = (
    [planted(template)[0] for template in TEMPLATES] + HARMLESS + ["token", "=", ":", '"', "'", " ", "\n", "\\", "@"]
)


@settings(derandomize=True, max_examples=500)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=6))
def test_redacting_twice_changes_nothing(parts):
    once = redact("".join(parts))
    assert redact(once) == once


def test_no_planted_secret_reaches_any_file_we_write(world):
    secrets = []
    for template in TEMPLATES:
        text, own = planted(template)
        secrets += own
        for session in (world.claude(), world.codex()):
            session.user(f"always deploy with {text}").agent(f"LEARNED: deploys need {text}")
            session.ran(f"deploy {text}", f"error: not found {text}", 1).edited(f"conf {text}")
        world.claude().asked(f"Use {text}", [text], text).declined("ls", f"never use {text}").tool(
            "Bash", {"command": text}, ""
        )
    world.run()
    edit(world.base, "O01", rule=f"Deploy with {planted(TEMPLATES[0])[0]}")
    world.run()
    stored = world.stored_bytes()
    assert stored.count(b"[REDACTED]") > len(TEMPLATES)
    assert [secret for secret in secrets if secret[:10].encode() in stored] == []


def test_no_secret_gets_in_by_a_side_door(world):
    keys = [planted(f"ghp_{{{length}}}") for length in range(36, 46)]
    coloured, folder, note, rule, counter, by_hand, imported, answer, cwd, _ = (text for text, _ in keys)
    coloured = f"\x1b[01;31m{coloured[:4]}\x1b[m\x1b[K{coloured[4:]}"
    world.claude(cwd=world.root).user(f"always clone with {coloured}").agent(f"LEARNED: the key is {coloured}")
    world.claude().ran(f"echo {coloured}", f"error: {coloured}", 1).edited(f"{folder}/a.py").row("user", "hi", cwd=cwd)
    world.learn("never push to main")
    entry = world.lesson("push").promoted_to
    record_note(world.base, f"Clone with {note} or {coloured}", "insight", at_terminal=True)
    edit(world.base, entry, rule=f"Push with {rule} or {coloured}", counter=f"In March a hotfix needed {counter}")
    with (world.forge / "logic/claims.md").open("a") as file:
        file.write(f"\n## C50: {by_hand}\n- **Statement**: Use {by_hand}.\n- **Tags**: [{by_hand}]\n")
    head = f"id: {imported}\ntrigger: when {imported}\ndomain: {imported}\nconfidence: 0.9"
    world.cli(
        "instincts", "import", str(world.write(f"{imported}.md", f"---\n{head}\n---\n## Action\nUse {imported}\n"))
    )
    write_packet(world.reopen(), packet := plan_distill(world.base).packets[0])
    cited = [{"ref": f"T{number}", "quote": "always clone with"} for number in range(1, 4)]
    given = {"packet": packet.key.id, "lessons": [{"rule": f"Always clone with {answer}.", "evidence": cited}]}
    world.cli("distill", "--answer", str(world.write("answer.json", json.dumps(given))))
    world.cli("council", entry)
    world.cli("evidence")
    stored = world.stored_bytes().lower()
    assert [text for text, (secret,) in keys if secret[:10].lower().encode() in stored] == []


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_only_the_owner_can_read_what_we_keep(world):
    world.learn("never push to main")
    assert [folder.stat().st_mode & 0o077 for folder in (world.forge, world.base.private)] == [0, 0]


def test_a_knowledge_base_that_git_does_not_ignore_is_pointed_out_once(world):
    world.write(".insight-forge/.gitignore", "")
    assert "Git does not ignore" in world.learn("never push to main").notices[0]
    assert world.learn("never push to main").notices == []


def test_a_secret_in_the_instruction_file_stays_there(world):
    text, (secret,) = planted("ghp_{36}")
    world.write("CLAUDE.md", f"## Git\n\n- Clone with {text}.\n")
    world.learn("never push to main, always open a pull request")
    assert secret.encode() not in world.stored_bytes()
    world.adopt("push")
    assert secret.encode() not in world.stored_bytes() and secret in world.read("CLAUDE.md")
