import json
from pathlib import Path
from uuid import UUID

import msgspec
import pytest
from msgspec.structs import replace

from pipeline.errors import ForgeError
from pipeline.extras.bundles import files, recording
from pipeline.extras.bundles.build import bundle_of_node, create_bundle
from pipeline.extras.bundles.files import load_bundle, save_bundle
from pipeline.extras.bundles.gates import verify
from pipeline.extras.bundles.index import index_transcript
from pipeline.extras.bundles.model import PROFILES, content_hash, state_hash

RECORDED = Path(__file__).with_name("transcripts")
GATES = "content_hash trace_completeness no_hidden_capability authority redaction_verify replay_fidelity"
TOKEN = "ghp_" + "a1b2c3d4" * 5


@pytest.fixture
def session(world):
    script = world.claude().user("fix the tax rate").agent("Looking.").ran("make test", "1 failed", 1).edited("tax.py")
    script.declined("git push", "not yet").user("now add a changelog").ran("cat CHANGELOG.md", "empty").agent("Done.")
    return script


def failing(bundle, *, reseal=True):
    sealed = replace(bundle, content_hash=content_hash(bundle)) if reseal else bundle
    return {verdict.gate for verdict in verify(sealed).gates if not verdict.passed}


def with_steps(bundle, steps):
    return replace(bundle, trace=replace(bundle.trace, steps=tuple(steps), step_count=len(steps)))


def with_step(bundle, number, **fields):
    return with_steps(bundle, [replace(s, **fields) if s.step == number else s for s in bundle.trace.steps])


def test_the_index_has_a_segment_for_each_typed_turn(session):
    session.user("<command-name>/clear</command-name>").row("user", "Stop hook feedback: go on", isMeta=True)
    index = index_transcript(session.path)
    assert [(s.number, s.line, s.prompt, s.calls, s.capabilities) for s in index.segments] == [
        (1, 1, "fix the tax rate", 3, ["&host.fs_write", "&host.shell"]),
        (2, 9, "now add a changelog", 1, ["&host.shell"]),
    ]
    assert index.excluded == {"local command": 1, "injected message": 1}


def test_a_prompt_of_the_clients_own_opens_no_segment(session):
    session.row("user", "Continue with the plan.", promptSource="system").agent("Continuing.")
    assert [s.prompt for s in index_transcript(session.path).segments] == ["fix the tax rate", "now add a changelog"]


def test_a_bundle_holds_one_turn_once_and_is_the_same_each_time(session):
    bundle = create_bundle(session.path, 2)
    assert [step.kind for step in bundle.trace.steps] == ["user_message", "act", "observe", "agent_message"]
    assert msgspec.json.encode(bundle).count(b"cat CHANGELOG.md") == 1
    assert (bundle.manifest.slug, UUID(bundle.manifest.skill_id).version) == ("now-add-a-changelog", 5)
    session.user("something else").agent("Done.")
    assert create_bundle(session.path, 2) == bundle
    assert create_bundle(session.path, 1).manifest.skill_id != bundle.manifest.skill_id


@pytest.mark.parametrize("folder", sorted(path.name for path in RECORDED.iterdir() if path.is_dir()))
def test_every_segment_that_a_real_client_wrote_passes(folder, tmp_path):
    calls = 0
    for path in (RECORDED / folder).iterdir():
        try:
            segments = index_transcript(path).segments
        except ForgeError as error:
            assert "no user turn" in str(error)
            continue
        for segment in segments:
            for profile in PROFILES:
                save_bundle(create_bundle(path, segment.number, profile), tmp_path / "out.json")
                bundle = load_bundle(tmp_path / "out.json")
                assert failing(bundle, reseal=False) == set()
                assert verify(bundle).out_of_phase == ()
                assert list(bundle.manifest.capabilities_required) == segment.capabilities
            calls += segment.calls
    assert calls


def test_a_codex_script_takes_its_status_and_capabilities_from_what_it_ran():
    (path,) = (RECORDED / "codex").glob("*06-32-48*")
    tests, clean = (create_bundle(path, number) for number in (3, 5))
    assert [step.status for step in tests.trace.steps if step.status] == ["failed", "ok"]
    assert tests.grants == ("&host.script", "&host.shell")
    assert ([step.permission for step in clean.trace.steps if step.tool_call], clean.grants) == (["declined"], ())


def test_words_typed_during_a_turn_stay_in_it_once(world):
    script = world.claude().user("run the tests")
    for text in ("be quick", "then deploy"):
        script.write({"type": "queue-operation", "operation": "enqueue", "content": text})
    script.ran("make test").user("then deploy").agent("Done.")
    said = [[s.text for s in create_bundle(script.path, n).trace.steps if s.kind == "user_message"] for n in (1, 2)]
    assert said == [["run the tests", "be quick"], ["then deploy"]]
    assert failing(create_bundle(script.path, 1)) == set()


def test_a_call_without_a_result_is_marked_interrupted(world):
    call = {"type": "tool_use", "id": "t", "name": "mcp__git-hub__create_pr", "input": {}}
    bundle = create_bundle(world.claude().user("open a pull request").row("assistant", [call]).path, 1)
    assert bundle.trace.steps[1].interrupted
    assert (bundle.manifest.capabilities_required, failing(bundle)) == (("&mcp.git_hub",), set())
    assert failing(with_step(bundle, 2, interrupted=False)) == {"trace_completeness"}


def test_content_hash_fails_on_any_edit(session):
    assert failing(with_step(create_bundle(session.path, 1), 2, text="Other."), reseal=False) == {"content_hash"}


@pytest.mark.parametrize("lost", [2, 8])
def test_trace_completeness_fails_on_a_lost_step(session, lost):
    bundle = create_bundle(session.path, 1)
    assert failing(with_steps(bundle, [s for s in bundle.trace.steps if s.step != lost])) == {"trace_completeness"}


def test_an_understated_manifest_fails_both_capability_gates(session):
    bundle = create_bundle(session.path, 1)
    understated = replace(bundle, manifest=replace(bundle.manifest, capabilities_required=("&host.shell",)))
    assert failing(understated) == {"no_hidden_capability", "authority"}


def test_authority_fails_without_a_grant_or_when_a_declined_call_ran(session):
    bundle = create_bundle(session.path, 1)
    assert failing(replace(bundle, grants=("&host.shell",))) == {"authority"}
    call, result = bundle.trace.steps[6:8]
    ran = state_hash(call.tool_call, replace(result, status="ok"))
    assert failing(with_step(bundle, 8, status="ok", state_hash=ran)) == {"authority"}


def test_redaction_verify_fails_on_a_secret_or_on_what_full_drops(session):
    bundle = create_bundle(session.path, 1)
    for leaking in (
        with_step(bundle, 2, text=f"Using {TOKEN}"),
        replace(bundle, manifest=replace(bundle.manifest, description=TOKEN)),
        replace(bundle, manifest=replace(bundle.manifest, slug=TOKEN.replace("_", "-"))),
        replace(bundle, profile="full"),
    ):
        assert failing(leaking) == {"redaction_verify"}


def test_replay_fidelity_fails_on_a_changed_observation(session):
    assert failing(with_step(create_bundle(session.path, 1), 4, observation="all passed")) == {"replay_fidelity"}


def test_the_phase_order_is_checked_per_tool_cycle(session):
    bundle = create_bundle(session.path, 1)
    assert (verify(bundle).cycles, verify(bundle).out_of_phase) == (3, ())
    first, deciding, acting, *rest = bundle.trace.steps
    assert verify(with_steps(bundle, [first, acting, deciding, *rest])).out_of_phase == (2,)


@pytest.mark.parametrize("profile", ["transcript_pii", "full"])
@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize("padding", [0, 30])
def test_a_planted_secret_appears_nowhere(world, agent, profile, padding):
    script = getattr(world, agent)().user(f"{'x ' * padding}{TOKEN} is the key; mail ada@example.org")
    script.ran(f"export DB_PASSWORD=hunter2hunter2; gh auth --with {TOKEN}", f"{TOKEN} hunter2hunter2 /home/ada/x")
    if agent == "claude":
        script.tool("mcp__db__login", {"auth": [{"password": "open sesame"}], TOKEN: 1}, "ok")
    script.agent(f"I used {TOKEN}.")
    world.cli("bundle", "create", script.path, "--segment", "1", "--profile", profile)
    (path,) = world.root.glob("*.bundle.json")
    shown = path.name + path.read_text() + world.cli("bundle", "list", script.path, "--json").stdout
    assert not [secret for secret in ("a1b2c3", "hunter2", "sesame") if secret in shown]
    assert "ada" not in path.read_text()
    assert ("gh auth" in shown) == (profile == "transcript_pii")


def test_only_the_profile_none_keeps_a_secret(world):
    path = world.claude().user(f"use {TOKEN}").agent("Done.").path
    done = world.cli("bundle", "create", path, "--segment", "1", "--profile", "none", "-o", "out.json")
    assert TOKEN in world.read("out.json")
    assert "Nothing was redacted" in done.stderr


def test_verify_names_the_gates_and_fails_on_tampering(world, session):
    world.cli("bundle", "create", session.path, "--segment", "1", "-o", "out.json")
    resaved = json.dumps(json.loads(world.read("out.json")), sort_keys=True, indent=4).replace("\n", "\r\n")
    world.write("out.json", "\ufeff" + resaved)
    lines = world.cli("bundle", "verify", "out.json").stdout.splitlines()
    assert [line.split()[:2] for line in lines[:6]] == [["PASS", gate] for gate in GATES.split()]
    world.write("out.json", resaved.replace("1 failed", "0 failed"))
    assert "FAIL  replay_fidelity" in world.cli("bundle", "verify", "out.json", code=1).stdout


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b"\xff\xfe", b'{"format": 2}', b"[" * 100_000], ids=len)
def test_a_malformed_bundle_is_refused_by_name(tmp_path, content):
    (path := tmp_path / "odd.json").write_bytes(content)
    with pytest.raises(ForgeError, match=r"odd\.json is not a bundle"):
        load_bundle(path)


def test_create_refuses_a_missing_segment_and_overwrites_no_other_file(world, session):
    before = session.path.read_bytes()
    assert "2 segments" in world.cli("bundle", "create", session.path, "--segment", "3", code=1).stderr
    refused = world.cli("bundle", "create", session.path, "--segment", "1", "-o", session.path, code=1)
    assert "not a bundle" in refused.stderr
    assert session.path.read_bytes() == before


def test_the_size_limit_is_enforced(session, tmp_path, monkeypatch):
    save_bundle(create_bundle(session.path, 1), tmp_path / "out.json")
    for module in (files, recording):
        monkeypatch.setattr(module, "SIZE_LIMIT", 30)
    with pytest.raises(ForgeError, match="holds more than"):
        create_bundle(session.path, 1)
    with pytest.raises(ForgeError, match="the limit for a bundle"):
        load_bundle(tmp_path / "out.json")


def test_a_tree_node_gives_the_bundle_of_its_turn(world, session):
    world.run()
    (node,) = [node for node in world.state.nodes.values() if node.type == "experiment"]
    assert bundle_of_node(world.base, node) == create_bundle(session.path, 1)
    world.cli("bundle", "create", "--node", node.id, "-o", "out.json")
    assert load_bundle(world.root / "out.json").manifest.name == "fix the tax rate"
    session.path.unlink()
    with pytest.raises(ForgeError, match="is gone"):
        bundle_of_node(world.base, node)
