# The phrases and patterns that Insight Forge goes by. A project adds its own in .insight-forge/rules.yaml,
# in the same form; a rule with the id of one below replaces it.
#
#   role      what a match means (see docs/configuration.md)
#   pattern   a Python regular expression, matched against lower-cased text; spaces and line breaks in it are literal
#             only when written as \s
#   weight    for the `lesson` and `correction` roles, how much a match adds to a clause's score
rules:
  # Cues that a clause is a lesson
  - id: absolute
    role: lesson
    weight: 2
    pattern: \b(always|never|toujours|jamais|every\s?time|each\stime|whenever|à\schaque\sfois)\b|항상|總是|总是|永遠|必ず
    must_fire_on: ["always run the linter first", "ne modifie jamais les migrations"]
    must_not_fire_on: ["run the linter"]
  - id: from-now-on
    role: lesson
    weight: 3
    pattern: \b(from\snow\son|going\sforward|in\s(the\s)?future,|next\stime|remember\s(to|that)|as\sa\srule|désormais|dorénavant)
    must_fire_on: ["next time add a changelog entry"]
    must_not_fire_on: ["the next step is the parser"]
  - id: prohibition
    role: lesson
    weight: 1.2
    pattern: (^|[,:]\s|\b(?:and|but|please)\s)(do\snot|don'?t|avoid|stop\s\w+ing|ne\s\w+\spas|évite)\b|不要
    must_fire_on: ["don't edit the lock file by hand"]
    must_not_fire_on: ["i don't see the button"]
  - id: preference
    role: lesson
    weight: 1
    pattern: \b(prefer|instead\sof|rather\sthan|use\s.{1,30}\snot\b|we\s(only\s)?use|au\slieu\sde|plutôt\sque)\b
    must_fire_on: ["use ruff instead of flake8", "we use tabs"]
    must_not_fire_on: ["the user clicks save"]
  - id: obligation
    role: lesson
    weight: 0.6
    pattern: \b(make\ssure|ensure|must|ha(ve|s)\sto\sbe|important|assure-toi|il\sfaut)\b
    must_fire_on: ["make sure the tests pass"]
    must_not_fire_on: ["make the header blue"]
  - id: reproach
    role: lesson
    weight: 2
    pattern: \b(i\s(said|told\syou|asked\syou)|why\s(did|are|do)\syou|you\s(forgot|keep|should\snot|shouldn't)|je\st'ai\sdit)\b
    must_fire_on: ["i told you not to push"]
    must_not_fire_on: ["the log said timeout"]
  - id: one-off
    role: lesson
    weight: -3
    pattern: \b(for\snow|this\s(once|time)|right\snow|yet|never\s?mind|no\sidea|don'?t\s(know|worry|think|see|understand|care)|pour\sl'instant)\b
    must_fire_on: ["don't commit yet", "skip it just this once"]
    must_not_fire_on: ["never commit to main"]
  - id: feature-in-hand
    role: lesson
    weight: -1.5
    pattern: \b(buttons?|pages?|screens?|modal|tabs?\sbar|icons?|colou?rs?|click\w*|display\w*|shows?|shown|users?|ui|sidebar|returns?|fields?|columns?)\b
    must_fire_on: ["always show the save button"]
    must_not_fire_on: ["always squash before merging"]
  - id: description
    role: lesson
    weight: -1.5
    pattern: \b(it|this|that|they|which|i)\s(is\s|was\s|will\s|would\s|have\s)?(always|never)\b|\b(is|are|was|were)\s(always|never)\b
    must_fire_on: ["it always crashes on start"]
    must_not_fire_on: ["always start from main"]

  - id: way-of-working
    role: process
    pattern: |
      \b(commit\w*|branch\w*|prs?|pull\srequests?|push\w*|merg\w+|rebas\w+|git|worktrees?|test\w*|lint\w*|review\w*|docs?
      |document\w*|readme|changelog|release\s?notes|sub-?agents?|agents?|plans?|npm|pnpm|yarn|pip|uv|make\s(clean|test)
      |deploy\w*|ci|hooks?|skills?|comments?|tabs|spaces|by\shand|root\scause|migrations?|dependenc\w+|--[a-z-]+)\b
    must_fire_on: ["open a pull request", "update the changelog"]
    must_not_fire_on: ["center the logo"]
  - id: bare-driving
    role: driving
    pattern: |
      ^(\W|\b(yes|yeah|yep|ok|okay|sure|oui|please|now|and|then|go|ahead|on|continue|proceed|do|it|this|that|the|all|thanks
      |let's|lets|commit|push|changes?|create|open|make|a|pr|merged?|done|fix|good|great|looks|can|you|run|tests?|them|next)\b|\d)*$
    must_fire_on: ["ok, commit and push", "continue"]
    must_not_fire_on: ["commit in small steps"]
  - id: opening-no
    role: correction
    weight: 1
    pattern: ^(no|nope|non|wait|stop|wrong|not\sthat|actually|hold\son)\b(?!\s(idea|problem|worries|need))
    must_fire_on: ["no, use the other client"]
    must_not_fire_on: ["no idea why", "now add the tests"]
  - id: list-or-log
    role: pasted
    pattern: |
      ^\s*(\#{1,6}\s|\||>|\$\s|[❯⏺⎿●│✓✔✗]|at\s\S+[:(]|file\s"|traceback|\[?\d\d[:/-]\d\d|\d{4}-\d\d-\d\d|\[\w+[\]:]
      |([-*]\s|\d+\.\s)?\*\*|\w*(error|warning|exception):|[{}]|\S+:\d+[:\s]|[+-]{3}\s|@@)
    must_fire_on: ["## summary", "  file \"app.py\", line 3", "typeerror: x is undefined"]
    must_not_fire_on: ["keep answers short"]

  # The exploration tree
  - id: explicit-choice
    role: choice
    pattern: \b(let'?s\s(go\swith|use|stick\swith|switch\sto)|go\swith|i\s(choose|chose|pick|decided)|option\s[a-d1-9]\b|on\spart\ssur)
    must_fire_on: ["let's go with sqlite"]
    must_not_fire_on: ["which option is faster?"]
  - id: giving-up
    role: abandon
    pattern: \b(revert|undo|roll\s?back|scrap|give\sup\son|abandon|annule)\s(it|that|this|the|these|those|all|everything|ça|tout)\b
    must_fire_on: ["revert that, it made things worse"]
    must_not_fire_on: ["add an undo button"]
  - id: reverting-command
    role: revert
    pattern: \bgit\s(revert\s|reset\s--hard|restore\s(?!--staged)|checkout\s(head\s)?--\s)
    must_fire_on: ["git checkout -- src/cart.ts"]
    must_not_fire_on: ["git checkout -b cart", "git restore --staged a.txt"]
  - id: check-command
    role: check
    pattern: |
      (?:^|&&\s|;\s)(?:\w+=\S+\s|(?:env|rtk|time|npx|corepack|uv\srun|poetry\srun|bundle\sexec|python3?\s-m)\s)*
      ((?:npm|pnpm|yarn|bun|make|just|mise|cargo|go|dotnet|mvn|gradle|\./gradlew|swift|mix|node)\s(?:(?:--)?run\s)?
      (?:test|build|bench|check|lint|vet|clippy|typecheck)[\w:-]*|pytest|vitest|jest|tsc|rspec|mypy|tox|ctest|phpunit)\b
    must_fire_on: ["cd api && pnpm run test:unit", "uv run pytest -q"]
    must_not_fire_on: ["cat pytest.ini"]

  # Closure signals and counter-evidence
  - id: endorsement
    role: affirmation
    pattern: ^(yes|yep|exactly|right|correct|agreed|oui|exactement)\b.*\b(always|rule|from\snow\son|remember|toujours)\b|^(exactly|that's\sright|exactement)\b
    must_fire_on: ["yes, make that a rule", "exactly"]
    must_not_fire_on: ["yes", "yes, run it"]
  - id: tentative
    role: tentative
    pattern: \b(maybe|perhaps|might|not\ssure|i\sguess|probably|peut-être)\b
    must_fire_on: ["maybe always squash"]
    must_not_fire_on: ["always squash"]
  - id: allowed-exception
    role: exception
    pattern: \b(this\s(once|time)|as\san\sexception|exceptionally|(fine|ok|okay)\sto|you\s(can|may)\s(now\s)?skip|pour\scette\sfois)\b
    must_fire_on: ["push to main just this once"]
    must_not_fire_on: ["push the branch"]
  - id: fits-any-claim
    role: hedge
    pattern: |
      \b((may|might|could)\s(not\s)?(always\s)?(apply|vary|hold|work|be\s(wrong|different))|it\sdepends|depend(s|ing)\son\s(the\s)?(context|situation)
      |in\s(some|certain|rare|other)\s(cases|situations|contexts|circumstances)|(edge\scases|exceptions)\s(may|might|could)?\s?(exist|apply)
      |there\s(may|might|could)\sbe\s(exceptions|edge\scases)|(more|further)\s(research|testing|evidence)\sis\sneeded|not\salways|n/a|none|tbd)\b
    must_fire_on: ["may not apply in some cases", "it depends"]
    must_not_fire_on: ["the docs folder still builds with npm"]

  # Commands that fail for a lasting reason. The group `what` names the cause; `advice` is the rule when no remedy
  # was seen, with {command} and {what} filled in.
  - id: missing-program
    role: failure
    pattern: command\snot\sfound:\s(?P<what>[\w.+-]+)|(?P<what2>[\w.+-]+):\s(command\s)?not\sfound$
    advice: Do not run {what}; it is not on the PATH here.
    must_fire_on: ["bash: pytest: command not found", "zsh: command not found: python"]
    must_not_fire_on: ["404 page not found"]
  - id: unknown-flag
    role: failure
    pattern: (unknown|unrecognized|illegal|invalid|unexpected)\s(shorthand\s)?(flag|option|argument|switch)s?:?\s(--\s)?['"`‘]?(?P<what>-{0,2}[\w-]+)
    advice: Do not pass {what} to {command}; it has no such option here.
    must_fire_on: ["unknown flag: --short", "sed: illegal option -- r"]
    must_not_fire_on: ["unknown error"]
  - id: unknown-subcommand
    role: failure
    pattern: (unknown|unrecognized|no\ssuch)\s(sub)?command:?\s['"`]?(?P<what>[\w:-]+)|(missing\sscript:|no\srule\sto\smake\starget)\s['"`]?(?P<what2>[\w:-]+)
    advice: Do not run {command}; there is no {what}.
    must_fire_on: ["npm error missing script: \"check\"", "make: *** no rule to make target 'lint'"]
    must_not_fire_on: ["running command lint"]
  - id: ignored-path
    role: failure
    pattern: paths\sare\signored\sby
    advice: Check `git check-ignore` before {command}; some of the paths that get edited here are git-ignored.
    must_fire_on: ["the following paths are ignored by one of your .gitignore files:"]
    must_not_fire_on: ["3 tests ignored"]
  - id: wrong-folder
    role: failure
    pattern: could\snot\sfind\s`?(?P<what>[\w.]+\.(toml|json|mod))|fatal:\spathspec\s.*did\snot\smatch|go\.mod\sfile\snot\sfound
    advice: Check the working folder before running {command}; it often runs from the wrong one.
    must_fire_on: ["error: could not find `cargo.toml` in `/app`"]
    must_not_fire_on: ["could not find the user"]
  - id: sandbox-port
    role: failure
    pattern: (listen|bind)\b.*(eperm|not\spermitted)
    advice: Run {command} outside the sandbox; it has to listen on a local port.
    must_fire_on: ["error: listen eperm: operation not permitted 127.0.0.1"]
    must_not_fire_on: ["listening on port 80"]
  - id: sandbox-cache
    role: failure
    pattern: cache.*(not\spermitted|read-only\sfile)
    advice: Point the cache of {command} at a writable folder; the sandbox blocks the default one.
    must_fire_on: ["open /home/a/.cache/build/x: operation not permitted"]
    must_not_fire_on: ["cache hit"]
  - id: missing-module
    role: failure
    pattern: python[\d.]*:\sno\smodule\snamed\s(?P<what>[\w.]+)
    advice: Do not run {command} directly; that interpreter lacks {what}.
    must_fire_on: ["/usr/bin/python3: no module named pytest"]
    must_not_fire_on: ["importing module named cart"]
