"""Secrets that only their context gives away, and ordinary text that looks a little like them."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.extras.bundles.build import create_bundle
from pipeline.extras.bundles.profiles import scrub
from pipeline.extras.notes.recording import record_note
from pipeline.places import data_home
from pipeline.stages.distill.steps import plan_distill, write_packet
from pipeline.stages.guards.enforced import enforced_path
from pipeline.text.redact import MASK, redact
from tests.guarding import Live, enforced

PASSWORD_FORMS = [
    "sign in as ops with password {} and look", "my password on the build box is {}.", "reset her password to `{}`",
    "use {} as the password", "{} is the admin password", "login ops, pw {}", "pwd: {}", "SMTP_PASS = {}",
    "| Password | {} |", "__Password__: {}", "Password:\n\n```\n{}\n```", "<db-password>{}</db-password>",
    ":password => '{}'", "dbPassword := \"{}\"", "define('DB_PASSWORD', '{}');", "ENV['MAIL_PASSWORD'] = '{}'",
    '{{"name": "PG_PASSWORD", "value": "{}"}}', "machine example.com login ops password {}",
    "le mot de passe de la base : {}", "mdp : {}", "la contraseña es {}", "CONTRASEÑA: {}", "a senha do banco é {}",
    "das Kennwort lautet {}", "la password è {}", "Пароль от базы: {}", "войди с паролем {}", "数据库密码：{}，快点",
    "パスワードは{}です", "비밀번호는 {}입니다", "podman login -u ops -p {} example.com", "az login -u ops -p '{}'",
    "mongosh -u ops -p {} shop", "redis-cli -a {} info", "sqlcmd -S db -U sa -P {}", "ldapsearch -x -w {} uid=ops",
    "echo {} | docker login --password-stdin", 'printf "%s" "{}" | sudo -S ls', "sudo -S ls <<< '{}'",
    "ALTER USER ops IDENTIFIED BY '{}';", "keytool -list -storepass {}", "unzip -P {} a.zip", "htpasswd -b f ops {}",
    "gh secret set MAIL -b '{}'", "curl -s \\\n  -u ops:{} example.com", "aws rds modify --master-user-password {}",
    "creds: ops / {}", "log in with ops / {}", "password: |\n  {}", "ssh-keygen -t ed25519 -N '{}'", "requirepass {}",
    "kubectl create secret generic db --from-literal=pg={}", "twine upload -u ops -p {}", "net user ops {} /add",
    "7z x -p{} dump.7z", "net use Z: /user:ops {}", "requests.get(url, auth=('ops', '{}'))",
]  # fmt: skip
KEY_FORMS = [
    "change the access token to {}", "the key for the maps service is {}", "new token below:\n{}",
    "fly deploy --token {}",
    "stripe listen --api-key {}", "MAPS_KEY: {}", "la clé API est {}", "mi clave: {}", "der Schlüssel ist {}",
    "вот токен {}", "密钥是{}", "APIキーは {} です", "토큰: {}", "curl -su {}: example.com", "credentials are ops / {}",
    "sqlplus -S ops/{}@db", "jdbc:oracle:thin:ops/{}@db:1521", "git clone https://{}@example.com/shop.git",
]  # fmt: skip
PASSWORDS = ["Marm0set77qz", "Winter2031!", "b@dger-Fell9"]
KEY = "v8Rk" + "2mQx7Lp4Zt9w"
READABLE = [
    "git clone ssh://deploy-bot-2031@example.com/shop", "sqlplus ops/$DB_PASSWORD@db", "7z x -p$ZIP_PASS dump.7z",
    "Hash every password with argon2id, never sha256 or md5.", "Passwords need 12+ characters; use PBKDF2-HMAC-SHA512.",
    "Never log the password or the token, see docs/security/oauth2.md.", "Keep the API key in ~/.config/shop/key2.json",
    "The token bug came in with 4f9c2ab1, and the password reset with 9fceb02d0ae598e95dc970b74767f19372d61af8.",
    "Make the e2e tests pass on python312 before you push", "All tests pass: 128/128", "Use an ed25519 key for signing",
    "docker run -p 8080:80 shop && mkdir -p build2024", 'docker login -u ops -p "$REGISTRY_PASSWORD"',
    "echo $TOKEN | gh auth login --with-token", "gh secret set MAIL --body \"$(cat key)\"", "redis-cli -a $PASS ping",
    "Set the token limit to 200000 for claude-3-5-sonnet-20241022", "the password field in LoginFormV2 is too wide",
    "Store the secret in 1Password", "the cache key is user:42:profile", "token refresh broke in v2.14.0-rc1",
    "WHERE key = 'draft:3cbd2399-52cb-46b7-8d31-9dc1acb202bf'", "密码必须用 bcrypt 加密",
    "Das Passwort nie in Git speichern", "echo ${TOKEN:0:12}", '{"url":"https://example.com","by":"ops@example.com"}',
    "grep -E '(password|secret|token)' src", "the token is in getAccessTokenV2", "curl -u $USER:$PASS example.com",
    "the login page on Windows11 with Chrome120 is blank", "the secret for ticket SHOP-12345 is in the vault",
]  # fmt: skip


@pytest.mark.parametrize("form", PASSWORD_FORMS)
def test_a_password_is_told_by_its_context(form):
    assert [redact(form.format(value)) for value in [*PASSWORDS, KEY]] == [form.format(MASK)] * 4


@pytest.mark.parametrize("form", KEY_FORMS)
def test_a_key_is_told_by_its_context(form):
    assert redact(form.format(KEY)) == form.format(MASK)


@pytest.mark.parametrize("text", READABLE)
def test_rules_about_secrets_stay_readable(text):
    assert redact(text) == text


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from([form.format(KEY) for form in PASSWORD_FORMS + KEY_FORMS] + READABLE), max_size=4))
def test_redacting_twice_changes_nothing(parts):
    once = redact(" ".join(parts))
    assert redact(once) == once


def test_a_known_value_is_removed_from_earlier_and_later_runs(world):
    world.learn(f"always seed the shop with {KEY} first")
    write_packet(world.base, plan_distill(world.base).packets[0])
    assert KEY.encode() in world.stored_bytes()
    world.codex().user("hello").ran(f"export SEED_TOKEN={KEY}", "")
    world.run()
    assert KEY.encode() not in world.stored_bytes()
    assert MASK in world.lesson("seed the shop").rule
    later = world.claude().user(f"try {KEY}, again")
    world.run()
    record_note(world.base, f"Seeding takes {KEY}", "insight", at_terminal=True)
    assert KEY.encode() not in world.stored_bytes() + (data_home() / "secret-hashes").read_bytes()
    assert KEY not in repr(create_bundle(later.path, 1))
    assert KEY in repr(create_bundle(later.path, 1, "none"))


def test_a_note_gives_a_value_away_as_a_turn_does(world):
    world.learn(f"always seed the shop with {KEY} first")
    record_note(world.base, f"The seed token is {KEY}", "insight", at_terminal=True)
    assert KEY.encode() not in world.stored_bytes()


def test_a_command_gives_its_value_away_though_it_was_read_before(world):
    value = "t5Wn" + "8cYq3Hd6Bs1x"
    script = world.claude().user(f"try {value} on the till").ran(f"export TILL_TOKEN={value}", "")
    assert value not in repr(create_bundle(script.path, 1))
    world.run()
    assert value.encode() not in world.stored_bytes()


def test_a_known_value_leaves_the_enforced_guards(world):
    enforced(
        world, f"{{rule: Seed with {KEY}., never: {{command: npm}}}}", f"{{rule: No., never: {{command: seed {KEY}}}}}"
    )
    world.codex().user("hello").ran(f"export SEED_TOKEN={KEY}", "")
    world.run()
    assert KEY.lower() not in Path(enforced_path(world.root)).read_text().lower()
    assert f"Seed with {MASK}" in Live(world.claude()).user("set it up").run("npm ci")


def test_a_long_transcript_is_masked_throughout_and_loses_nothing(world):
    script = world.claude().user(f"try {KEY}")
    for step in range(5):
        script.user(f"now step {step}")
    script.user(f"the token is {KEY}").user(f"once more with {KEY}")
    world.run()
    (batch,) = world.base.ledger.batches()
    steps = [f"now step {step}" for step in range(5)]
    assert [e.text for e in batch.events] == [f"try {MASK}", *steps, f"the token is {MASK}", f"once more with {MASK}"]


def test_a_message_that_is_one_random_word_is_a_secret(world):
    world.claude().user("open the admin page").agent("What do I sign in with?").user(KEY).ran(f"./enter {KEY}", "")
    world.run()
    assert KEY.encode() not in world.stored_bytes()


def test_a_bundle_drops_a_value_that_another_turn_gives_away(world):
    script = world.claude().user(f"try {KEY}").agent("What is it?").user(f"the token is {KEY}")
    assert KEY not in repr(create_bundle(script.path, 1))


def test_an_ordinary_word_used_as_a_password_stays_elsewhere(world):
    world.claude().user("hello").ran("POSTGRES_PASSWORD=postgres make db", "")
    world.learn("always start postgres before the tests")
    assert "postgres" in world.lesson("before the tests").rule


def test_a_session_id_used_as_a_token_still_names_its_session(world):
    script = world.claude().user("never push to main")
    script.ran(f"export CLAIM_TOKEN={script.path.stem}", "")
    world.run()
    assert list(world.base.state.sessions) == [script.path.stem]
    assert world.run().sessions == 0


@pytest.mark.parametrize(
    "number",
    [
        "5555-5555-5555-4444", "378282246310005", "3782 822463 10005", "GB82 WEST 1234 5698 7654 32",
        "NL91ABNA0417164300",
        "219-09-9999", "+44 20 7946 0958", "+14155550132", "(415) 555-0132", "415-555-0132", "06 39 98 12 34",
    ],
)  # fmt: skip
def test_a_bundle_drops_personal_numbers(number):
    assert scrub(f"it was {number} OK, yes") == "it was [NUMBER] OK, yes"


def test_a_bundle_drops_a_plain_number_by_its_label():
    assert json.loads(scrub('{"phone": "4155550132", "note": "account number is 31926819"}')) == {
        "phone": "[NUMBER]",
        "note": "account number is [NUMBER]",
    }


def test_a_bundle_keeps_other_numbers():
    text = "2031-04-05T10:11:12+02:00 1719239812345 192.168.100.200 v10.200.3000 @@ -12,7 +120,9 @@ 4111111111111112"
    assert scrub(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the pin is 482913", "the pin is [REDACTED]"),
        ("connect with bob:Winter2031x@db.internal:5432", "connect with bob:[REDACTED]@db.internal:5432"),
        ("admin:Winter2031 is the login", "admin:[REDACTED] is the login"),
        ("pin: 3.11", "pin: 3.11"),
        ("docker pull node:bookworm12@sha256:abcd", "docker pull node:bookworm12@sha256:abcd"),
    ],
)
def test_pins_and_pairs_of_name_and_password(text, expected):
    assert redact(text) == expected
