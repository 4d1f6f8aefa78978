"""Guards for tests, and a session that asks the hook before each step as a client would."""

import json

from pipeline.hooks.enforcing import enforce
from pipeline.hooks.respond import HookCall, respond
from pipeline.stages.guards.library import add_guard, guards_in_force
from pipeline.stages.guards.replay import Replayer

PNPM = "{rule: Use pnpm., never: {command: npm, instead: pnpm}}"
GENERATED = "{rule: Leave generated code alone., never: {edit: 'gen/**', instead: make gen}}"
CHECK = "{rule: Check before pushing., before: {command: git push, needs: {command: make check}}}"
NEWS = "{rule: Tell the news before a commit., before: {command: git commit, needs: {edit: NEWS.md}}}"
CHANGELOG = "{rule: Keep the changelog current., after: {edit: 'src/**', needs: {edit: CHANGELOG.md}}}"
LINT = "{rule: Lint what you change., after: {edit: '*.py', needs: {command: ruff check}}}"
REVIEW = "{rule: Have it reviewed before a push., before: {command: git push, needs: {use: [/Simplify, reviewer]}}}"
TIDY = "{rule: Tidy what you change., after: {edit: 'src/**', needs: {use: simplify}}}"
GLOBS = "{rule: Quote globs., on_error: {text: no matches found}}"


def replayed(world):
    """Each guard's replay, by its id."""
    world.run()
    return Replayer(world.base, world.history()).all(guard.guarded for guard in guards_in_force(world.base))


def enforced(world, *texts):
    guards = [add_guard(world.base, text) for text in texts]
    for guard in guards:
        enforce(world.base, guard)
    return guards


class Live:
    """Each step returns what the hook said, and is recorded as the client would record it."""

    def __init__(self, script):
        self.script = script
        self.agent = "codex" if script.path.name.startswith("rollout-") else "claude"
        self.spoke = []

    def hook(self, event, **fields):
        script = self.script
        where = {"session_id": script.session, "transcript_path": str(script.path), "cwd": script.cwd}
        payload = json.dumps({"hook_event_name": event, "tool_use_id": "new", **where, **fields})
        call = HookCall(payload.encode(), self.agent)
        answer = json.loads(respond(call) or "{}")
        assert not call.problems
        output = answer.get("hookSpecificOutput", {})
        assert output.get("permissionDecision", "deny") == "deny"
        said = answer.get("reason") or output.get("permissionDecisionReason") or output.get("additionalContext", "")
        if said:
            self.spoke.append(said)
        return said

    def user(self, text):
        self.script.user(text)
        return self

    def run(self, command, output="", code=0):
        given = {"tool_name": "Bash", "tool_input": {"command": command}}
        if reason := self.hook("PreToolUse", **given):
            self.script.refused(command, reason)
            return reason
        if self.agent == "codex":
            self.script.ran(command, output, code)
            return self.hook("PostToolUse", tool_response=output, **given)
        if code:
            said = self.hook("PostToolUseFailure", error=f"Exit code {code}\n{output}", **given)
        else:
            said = self.hook("PostToolUse", tool_response={"stdout": output, "stderr": ""}, **given)
        self.script.ran(command, output, code)
        return said

    def edit(self, path):
        patch = {"tool_name": "apply_patch", "tool_input": {"command": f"*** Begin Patch\n*** Update File: {path}\n"}}
        edit = {"tool_name": "Edit", "tool_input": {"file_path": f"{self.script.cwd}/{path}"}}
        if reason := self.hook("PreToolUse", **(patch if self.agent == "codex" else edit)):
            self.script.refused_edit(path, reason)
        else:
            self.script.edited(path)
        return reason

    def use(self, skill):
        if self.agent == "codex":
            self.run(f"cat .agents/skills/{skill}/SKILL.md")
        else:
            self.script.tool("Skill", {"skill": skill}, "Launching")

    def stop(self, again=False):
        self.script.agent("Done.")
        if reason := self.hook("Stop", stop_hook_active=again):
            self.script.sent_back(reason)
        return reason
