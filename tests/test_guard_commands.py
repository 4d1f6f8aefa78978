"""A guard's command is found wherever the shell would run it, and nowhere else."""

import random

import pytest

from pipeline.stages.guards.commands import pattern
from pipeline.stages.guards.globs import matches_globs
from pipeline.stages.guards.hints import has_words, literal_in
from pipeline.stages.guards.script import parse_script
from pipeline.stages.harvest.reader import Reader
from pipeline.store.events import Call, Source

MESSAGE = "Don't run npm install; it's \"slow\" (really).\n" * 40


def found(command, line, powershell=False):
    call = Reader(Source("claude", "")).call("1", line, "")
    call.powershell = powershell
    return pattern(command).found_in(call) is not None


@pytest.mark.parametrize(
    "line",
    [
        "npm install",
        "npm i left-pad",
        "npm install 2>&1 | tail -5",
        "npm >log install",
        "cd web && CI=1 npm install > log",
        "(cd web; npm install)",
        "true || { npm install; }",
        'echo "$(npm install)"',
        "out=`npm install`",
        "sudo -u dev env -u X A=1 timeout -s KILL 60 /usr/bin/npm install",
        "ls | xargs -n 1 npm install",
        "find . -name package.json -exec npm install \\;",
        "bash -lc 'cd web && npm install'",
        'sh -c "sh -c \\"npm install\\""',
        "bash <<'EOF'\nset -e\nnpm install\nEOF",
        "eval 'npm install'",
        "npm --prefix web --silent install",
        "for d in a b; do npm install; done",
        "if ! npm install; then exit 1; fi",
        '"npm" \\\n  install',
        "echo a\r\nnpm install\r\n",
        "cat > notes <<EOF && npm install\ntext\nEOF",
        f"git commit -m \"$(cat <<'EOF'\n{MESSAGE}EOF\n)\" && npm install",
        f"git commit -m '{'word ' * 400}' && npm install",
        'a 2>&1 | b | c\necho ""\nnpm install 2>&1 | tail',
        f"bash -c '{'echo long; ' * 80} npm install'",
    ],
)
def test_found_where_the_shell_runs_it(line):
    assert found("npm install", line)
    assert has_words(line.lower(), list(pattern("npm install").needles))


@pytest.mark.parametrize(
    "line",
    [
        "pnpm install",
        "npm uninstall left-pad",
        "npm run install-hooks",
        "npm help install",
        "npm install --help",
        "echo npm install",
        "echo '$(npm install)'",
        'grep -r "npm install" docs',
        "command -v npm install",
        "ls # npm install",
        "cat > README <<'EOF'\nnpm install\n$(npm install)\nEOF",
        "python3 - <<EOF\nnpm install\nEOF",
        f"git commit -m \"$(cat <<'EOF'\n{MESSAGE}EOF\n)\"",
        "ssh host npm install",
        "npm install 'unclosed",
        "(" * 3000 + "ls" + ")" * 3000,
    ],
)
def test_not_found_in_text_or_arguments(line):
    assert not found("npm install", line)


@pytest.mark.parametrize(
    ("command", "line", "expected"),
    [
        ("git push", "git -C web -c a=b --no-pager push", True),
        ("git push", "git stash push", False),
        ("git push", "git --no-pager stash push", False),
        ("git push", "git commit -m push", False),
        ("git push", "git push --dry-run", False),
        ("git push --force", "git push origin main -uf", True),
        ("git push --force", "git push --force-with-lease", False),
        ("git push origin main", "git push -u origin HEAD:main", True),
        ("git push origin main", "git push origin main-menu", False),
        ("gh pr create", "gh pr comment 4 --body create", False),
        ("git add .", "git add ./src", False),
        ("rm -rf", "rm -f -r build", True),
        ("make check", "make -j 4 lint check", True),
        ("npm test", "npm run test -- --watch=false", True),
        ("pnpm run lint", "pnpm --filter web lint", True),
        ("pytest", "uv run --extra dev python3 -m pytest -q", True),
        ("--no-verify", "git commit --no-verify", True),
        ("--no-verify", "git commit -m --no-verify", False),
        ("--no-verify", "grep -- --no-verify README", False),
        ("pip", "pip3 list", True),
        ("python3", "python x.py", False),
        ("scripts/check.sh", "./scripts/check.sh", True),
        ("CI=1 npm test", "npm test", False),
    ],
)
def test_words_and_options(command, line, expected):
    assert found(command, line) is expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Set-Location web; npm install | Out-Null", True),
        ('& "C:\\Program Files\\nodejs\\npm.cmd" install', True),
        ("$env:CI = '1'; $log = NPM install 2>&1", True),
        ("if ($LASTEXITCODE -eq 0) { npm install } else { exit 1 }", True),
        ("Get-ChildItem .\\web\\ | ForEach-Object { npm `\n install }", True),
        ("cmd /c npm install", True),
        ("Write-Host 'it''s npm install'", False),
        ('Write-Host "say `"; npm install"', False),
        ("$text = @'\nnpm install\n'@", False),
        ("<# npm install #> ls", False),
    ],
)
def test_powershell(line, expected):
    assert found("npm install", line, powershell=True) is expected


def test_a_command_that_an_older_version_cut_gives_what_is_certain():
    call = Call("1", 1, "", f"git add -A && git commit -m \"$(cat <<'EOF'\n{MESSAGE}"[:500])
    assert [bool(pattern(own).found_in(call)) for own in ("git add -A", "git commit", "npm")] == [True, True, False]


@pytest.mark.parametrize(
    ("line", "written"),
    [
        ("cd docs && echo x >> a.md 2>&1", ["a.md"]),
        ("cat > a.py <<EOF\nx > b.py\nEOF", ["a.py"]),
        ("sed -i '' 's/a/b/' a.py b.py; sed -n 1p c.py", ["a.py", "b.py"]),
        ("ls | tee -a a.txt", ["a.txt"]),
        ("apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a.py\n*** End Patch\nEOF", ["a.py"]),
    ],
)
def test_files_written_through_the_shell(line, written):
    assert [name for step in parse_script(line).steps for name in step.writes] == written


@pytest.mark.parametrize(
    ("globs", "inside", "outside"),
    [
        (["gen/**"], "gen/a/b.py", "src/gen/b.py"),
        (["gen/"], "src/gen/b.py", "general.py"),
        (["*.lock"], "web/yarn.lock", "lock.py"),
        (["src/**/*.{ts,tsx}"], "src/a.tsx", "src/a.js"),
        (["src/*.py"], "src/a.py", "src/b/a.py"),
        (["app/[id]/**"], "app/[id]/page.js", "app/i/page.js"),
        (["!*.md"], "a.py", "docs/a.md"),
    ],
)
def test_globs(globs, inside, outside):
    assert matches_globs(tuple(globs), inside)
    assert not matches_globs(tuple(globs), outside)
    assert literal_in(globs[0]) in inside


def test_splitting_a_simple_list_gives_what_the_grammar_gives():
    programs = ["npm i", "cd web", "A=1 sudo rm -rf", "git -C x push", "tee", "sh -c 'make a'", "export B=2", "echo"]
    words = ["a.py", "-f", "'b; c'", '"d \\" | e"', "x='y z'", "2", "$HOME", '"$(make)"', "*.é"]
    words.append(f"\"$(cat <<'EOF'\n{MESSAGE[:50]}\nEOF\n)\"")
    chance = random.Random(1)

    def command():
        redirect = chance.choice(["", "", " 2>&1", " > out.py", " >>x 2>/dev/null"])
        return " ".join([chance.choice(programs), *chance.sample(words, chance.randrange(3))]) + redirect

    for _ in range(500):
        line = command() + chance.choice([" && ", "; ", " | ", " || ", "\n"]) + command()
        assert parse_script(line) == parse_script(f"# a comment calls for the grammar\n{line}"), line
