# An answer to the demo's packet, written for the demo. Citations are bare quotes; stored.py adds the packet's numbers.
lessons:
  - rule: Check each change to the shop at phone width before you call it done.
    form: repeated
    strength: strong
    evidence:
      - how does the picker look on a phone?
      - did you try a narrow screen?
      - have a look at it at phone width too
    file: AGENTS.md
    heading: Testing
  - rule: Prices, discounts and tax are integer cents, never floats.
    form: corrected
    strength: strong
    evidence: [discounts and tax are cents too, "why isn't that in cents?"]
    edit: sharpen
    line: Prices are integer cents
  - rule: Update the changelog before you commit.
    form: repeated
    strength: strong
    evidence: [Update the changelog before you commit]
    file: AGENTS.md
    heading: Git
    guard: 'before: {command: "git commit", needs: {edit: "CHANGELOG.md"}}'
  - rule: Use `pnpm`, never `npm`.
    form: corrected
    strength: strong
    evidence: ["use pnpm, never npm"]
    file: AGENTS.md
    heading: Commands
    guard: 'never: {command: npm, instead: pnpm}'
  - rule: Never push to main; open a pull request.
    form: corrected
    strength: strong
    evidence: ["push to main, always open a pull request"]
    against: [push to main just this once]
    file: AGENTS.md
    heading: Git
  - rule: Run the API tests with `uv run pytest`; plain `pytest` is not installed.
    form: failed-command
    strength: strong
    evidence: ["pytest: command not found", uv run pytest]
    failing: pytest
    file: AGENTS.md
    heading: Testing
  - rule: Never edit a merged migration; add a new one with `make migration`.
    form: corrected
    strength: fair
    evidence: [Never edit a migration that has been merged]
    file: AGENTS.md
    heading: Code style
  - rule: Indent with spaces.
    form: stated
    strength: strong
    evidence: [Always indent with spaces from now on]
    edit: overrule
    line: Indent with tabs
  - rule: Never skip the commit hooks with `--no-verify`.
    form: corrected
    strength: fair
    evidence: [never skip the commit hooks with --no-verify]
    file: AGENTS.md
    heading: Git
  - rule: Write commit messages in the imperative mood.
    form: stated
    strength: fair
    evidence: [write commit messages in the imperative mood]
    file: AGENTS.md
    heading: Git
  - rule: Write e-mails to customers in a bakery's voice, not a bank's.
    form: corrected
    strength: unsure
    evidence: [the e-mail sounds like a bank wrote it]
    file: AGENTS.md
    heading: Code style
written: []
