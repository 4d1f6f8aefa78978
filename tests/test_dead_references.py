import pytest

from tests.test_audit import audited, fix, found, once_had


@pytest.fixture
def shop(world):
    world.write("src/lib/tax.ts", "")
    world.write("Makefile", "test lint: deps\n\ttrue\n")
    world.write("package.json", '{"scripts": {"build": "x"}}')
    world.write(".gitignore", "/reports/\n")
    return world


@pytest.mark.parametrize(
    "line",
    [
        "Run `scripts/deploy.sh --prod` to release.",
        "Handlers live in `src/api/`.",
        "See [the guide](docs/guide.md#top).",
        "Read docs/guide.md first.",
        "For the product's scope, see [the guide](docs/guide.md).",
        "See `ARCHITECTURE.md`.",
        "Run `make deploy` last.",
        "Check types with `npm run types`.",
        "Seed with `python tools/seed.py`.",
        "@docs/rules.md",
    ],
)
@pytest.mark.parametrize("existed", [True, False])
def test_a_dead_reference_is_deleted_only_if_it_existed(shop, line, existed):
    if existed:
        paths = ("scripts/deploy.sh", "src/api/a.ts", "docs/guide.md", "ARCHITECTURE.md", "tools/seed.py")
        tasks = {"old/Makefile": "deploy:\n", "old/package.json": '{"scripts": {"types": "x"}}'}
        once_had(shop, dict.fromkeys((*paths, "docs/rules.md"), "") | tasks)
    shop.write("CLAUDE.md", f"# Shop\n\n- {line}\n- Prices are cents.\n")
    assert found(shop) == [("dead-reference", "CLAUDE.md", 3)]
    if existed:
        fix(shop)
        assert shop.read("CLAUDE.md") == "# Shop\n\n- Prices are cents.\n"
    else:
        assert audited(shop).findings[0].fixes == ()


@pytest.mark.parametrize(
    "text",
    [
        "Rates are in `src/lib/tax.ts:12`, or `lib/tax.ts`, or the module `src/lib/tax`.",
        "Run `make lint` and `npm run build`, and make sure of it.",
        "Tests match `tests/**/*.test.ts` and `src/{a,b}.ts`.",
        "See https://example.com/docs/a.md, [this](https://x.io/b.md) and `github.com/a/b.go`.",
        "Edit `src/<feature>/index.ts`, `path/to/file.py` or `docs/YYYY-MM-DD.md`.",
        "Keep helpers small, e.g. `src/util/date.ts`.",
        "Run a single test: `pytest tests/test_cart.py`",
        "Installers live in the sibling repo, as `public/install.sh`.",
        "Metadata is defined in `plugin.toml` files.",
        "Create `docs/plan.md` for large work.",
        "Read `docs/local.md` if it exists.",
        "Open `dist/index.html`, `reports/last.html` and `~/notes/a.md`.",
        "Rebase on `origin/main`; send `application/json`; we use Node.js/Next.js.",
        "```\nmake gone\ncat docs/gone.md\n```",
        "---\ndescription: see `docs/gone.md`\n---\nText.",
        "Call your work `src/quick-fix`.",
        "The schema is `src/schema.sql` in the billing repository.",
        "In the infra repo:\n- Run `make plan` and see `src/plan.md`",
        "Upstream keeps it in `src/core.ts`.",
        "Import `src/lib/tax.js`.",
        "Tokens go in `src/app.local.toml`.",
        "`src/keys.json` must never be committed.",
        "Don't:\n- Read `src/state.json` directly",
        "State: `.tool/state/`, `.tool/notes.md`",
        "See `src/lib/made/index.ts` and `src/lib/api.gen.ts`.",
        "See `src/settings.yaml`.",
        "See `engine/docs/build.md`.",
        "See `docs/gone.md`. <!-- audit: keep -->",
    ],
)
@pytest.mark.parametrize("repository", [True, False])
def test_not_a_dead_reference(shop, text, repository):
    if repository:
        shop.git("init")
    shop.write("src/lib/.gitignore", "made/\n*.gen.ts\n")
    shop.write("src/settings.yaml.example", "")
    (shop.root / "engine").mkdir()  # a submodule that was not fetched
    shop.write("CLAUDE.md", text)
    assert found(shop) == []


def test_a_moved_file_is_renamed_in_place(shop):
    shop.write("CLAUDE.md", "- **Tax**: see [rates](src/tax.ts). Round *down*.\r\n")
    fix(shop)
    assert shop.read("CLAUDE.md") == "- **Tax**: see [rates](src/lib/tax.ts). Round *down*.\r\n"


def test_renames_are_followed_through_history(shop):
    shop.git("init")
    shop.write("src/cart.ts", "export const cart = [];\n")
    shop.git("add", ".")
    shop.git("commit", "-m", "Start")
    for old, new in (("src/cart.ts", "src/bag.ts"), ("src/bag.ts", "src/lib/basket.ts")):
        shop.git("mv", old, new)
        shop.git("commit", "-m", "Rename")
    shop.write("CLAUDE.md", "- Totals are in `src/cart.ts`.\n")
    fix(shop)
    assert shop.read("CLAUDE.md") == "- Totals are in `src/lib/basket.ts`.\n"


@pytest.mark.parametrize(
    ("line", "corrected"),
    [
        ("See [rates](./SRC/lib/Tax.ts).", "See [rates](./src/lib/tax.ts)."),
        ("Helpers are in `src/Lib/`.", "Helpers are in `src/lib/`."),
        ("Run `npm run unit-test`.", "Run `npm run test:unit`."),
    ],
)
def test_a_misspelling_is_corrected(shop, line, corrected):
    if (shop.root / "SRC").exists():
        pytest.skip("this file system ignores letter case")
    shop.write("package.json", '{"scripts": {"test:unit": "x"}}')
    shop.write("CLAUDE.md", line + "\n")
    fix(shop)
    assert shop.read("CLAUDE.md") == corrected + "\n"


@pytest.mark.parametrize(
    "line", ["Keep `src/vat.ts` and `src/lib/tax.ts` in step.", "Run `npm run test:ui`.", "See `src/cart/index.ts`."]
)
def test_no_fix_loses_a_live_name_or_guesses_another(shop, line):
    once_had(shop, {"src/vat.ts": ""})
    shop.write("package.json", '{"scripts": {"test:unit": "x"}}')
    shop.write("src/lib/index.ts", "")
    shop.write("CLAUDE.md", line)
    assert [finding.fixes for finding in audited(shop).findings] == [()]


def test_a_passing_mention_that_history_never_saw_is_left_alone(shop):
    once_had(shop, {"src/vat.ts": ""})
    shop.write("CLAUDE.md", "- Sessions land in `src/sessions.json`.\n- VAT is in `src/vat.ts`.\n")
    assert found(shop) == [("dead-reference", "CLAUDE.md", 2)]


def test_a_sparse_checkout_has_no_dead_paths(shop):
    shop.write("docs/guide.md", "")
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"], ["sparse-checkout", "set", "src"]):
        shop.git(*command)
    shop.write("CLAUDE.md", "See `docs/guide.md`.\n")
    assert not (shop.root / "docs").exists() and found(shop) == []


def test_a_link_whose_text_is_its_path_gets_the_new_path_in_both(shop):
    shop.write("manual/pricing.md", "")
    shop.write("CLAUDE.md", "- See [docs/pricing.md](./docs/pricing.md).\n")
    fix(shop)
    assert shop.read("CLAUDE.md") == "- See [manual/pricing.md](./manual/pricing.md).\n"


def test_two_links_that_are_mended_at_once_stay_links(shop):
    for name in ("pricing", "refunds"):
        shop.write(f"manual/{name}.md", "")
    shop.write("CLAUDE.md", "- See [one](docs/pricing.md) and [two](docs/refunds.md).\n")
    fix(shop)
    assert shop.read("CLAUDE.md") == "- See [one](manual/pricing.md) and [two](manual/refunds.md).\n"
