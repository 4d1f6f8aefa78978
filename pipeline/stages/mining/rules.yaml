# The phrases and patterns that Insight Forge goes by; docs/tuning.md explains each role and field. A project adds
# its own in .insight-forge/rules.yaml, in the same form; a rule with the id of one below replaces it.
#
# A rule fires on a text that holds one of its `phrases` (whole words, in any inflection) and matches its `pattern`
# (a Python regular expression over lower-cased text, with line breaks and indentation left out).
rules:
  # Cues that a sentence is a lesson, or is not
  - id: absolute
    role: lesson
    reason: said as an absolute
    weight: 3
    phrases: always, never, ever, toujours, jamais, siempre, nunca, sempre, immer, nie, niemals, mai
    pattern: |
      (^|[,:(-]\s?|\b(and|please|also|just|no|to|so|but|sure\syou|we|should|must|let's)\s)(always|never)\b(?!\s(mind|\w+[^e]ed|seen|been|had|got|\w+[^su]s)\b)
      |\b(don'?t|not)\sever\b|\b(should|must)(\snot|n't)\s.{0,25}\bever\b|^(\w+,?\s)?(ne\s|n')\S+\s(\w+\s)?jamais|(^(\w+,\s)?(\S+\s)?|,\s)(toujours|jamais)|\b(faut|dois|doit|devez)\s(toujours|jamais)
      |^(\w+\s)?(siempre|nunca|sempre|immer|nie|niemals)\s(?!noch|fall|falh|da\b|me\b|que\b)|^non\s\w+re\smai\b
    must_fire_on: ["always run the linter first", "ne modifie jamais les migrations", "use uv, never pip", "we never squash"]
    must_not_fire_on: ["it always crashes on start", "never mind", "we never tested that", "le test échoue toujours"]
  - id: absolute-abroad
    role: lesson
    reason: said as an absolute
    weight: 3
    phrases: >
      항상, 절대, 반드시, 앞으로, 금지, 永遠, 永远, 必ず, 絶対, 常に, 今後は, 次から, 次回から, 禁止, 今后, 以後都, 以后都, 以后请, 以后不, 以後請, 一律, 務必, 务必,
      每次都要, 記住, 记住, всегда, никогда, впредь
    must_fire_on: ["コミットの前に必ずテストを実行して", "以后都用中文回答", "никогда не пушь в main"]
    must_not_fire_on: ["テストを実行して"]
  - id: from-now-on
    role: lesson
    reason: meant for the future
    weight: 3
    phrases: >
      from now on, going forward, moving forward, next time, as a rule, general rule, rule of thumb, the rule is, remember to,
      remember that, remember this, remember we, keep in mind, in future, in the future, for future, our convention, our policy,
      don't forget to, dont forget to, memorize, désormais, dorénavant, à l'avenir, la prochaine fois, souviens-toi, retiens, a partir de ahora, recuerda que,
      a partir de agora, ab jetzt, in zukunft, merk dir, d'ora in poi, запомни
    pattern: ^(?!.*\b(i|we|might|may|will|could|can)\b.*\b(future|next\stime)\b)(?!.*\bfuture\b.*\b(might|may|could|will)\b)(?!.*(\b(i|n'?t|not)\sremember|\bthe\snext\stime|next\stime\s(i|it|the)\b|.\sfor\sfuture))
    must_fire_on: ["next time add a changelog entry", "in future, squash before merging"]
    must_not_fire_on: ["the next step is the parser", "we may shard it in the future", "i remember that bug"]
  - id: for-the-instructions
    role: lesson
    reason: meant for the instruction file
    weight: 4.5
    phrases: claude.md, agents.md, your memory, to memory, make a note, add a rule
    pattern: \b(add|note|put|update|extend|write|save|record|make)\b.*(\.md|memory|note|rule)\b.{0,30}(\bthat\s|\bto\s(say|always|never|not)\b|:\s)
    must_fire_on: ["add to CLAUDE.md that the staging database is shared"]
    must_not_fire_on: ["read AGENTS.md and start"]
  - id: on-each-occasion
    role: lesson
    reason: names when it holds
    weight: 2
    phrases: >
      every time, everytime, each time, whenever, anytime, any time, every commit, each commit, each change, every pr,
      each pr, before commit, before you commit, before push, before you push, before merging, before opening, unless i, until i,
      only when i, without asking, without my, when you add, when you change, à chaque, avant chaque, antes de cada, vor jedem, 毎回,
      勝手に, 每次, 매번
    pattern: ^(?!.*(time|whenever)\s(i|it)\s(?!ask|say))
    must_fire_on: ["run the formatter before each commit"]
    must_not_fire_on: ["run the formatter", "every time i reload it logs me out"]
  - id: prohibition
    role: lesson
    reason: forbids something
    weight: 1.5
    phrases: >
      don't, dont, do not, avoid, shouldn't, should not, must not, not to, no more, stop, évite, arrête, 不要, 不用, 不准, 别用, 别再, 別再, ないで, ないこと,
      やめて, 하지 마, 마세요, 말고, no hagas, no uses, não use, não faça, keine, bitte nicht, не надо, не используй
    pattern: ^(?!.*(\b(i|it|they)\s(don'?t|do\snot)\s(?!want)|n'?t\sforget|\bstop\b(?!\s\w+ing\b)))
    must_fire_on: ["don't edit the lock file by hand", "we shouldn't mock the database", "stop adding emojis", "mainに直接pushしないで"]
    must_not_fire_on: ["i don't see the button", "no that one", "stop the server"]
  - id: bare-ban
    role: lesson
    reason: forbids something
    weight: 1.5
    phrases: "no"
    pattern: ^no\s(\S+\s)?\w{3,}(?<!thi)s(\splease|\sin\s.*)?\W*$
    must_fire_on: ["no inline styles"]
    must_not_fire_on: ["no that one", "no results come back"]
  - id: preference
    role: lesson
    reason: states a preference
    weight: 1
    phrases: >
      prefer, instead, rather than, i'd rather, we use, we only, we're using, we are using, only use, stick to, convention, belong,
      au lieu de, plutôt que, on utilise, en vez de, en lugar de, em vez de, statt, invece di, вместо, ではなく, じゃなく, 統一, 统一, 而不是, 대신, 아닌
    must_fire_on: ["use ruff instead of flake8", "we use tabs"]
    must_not_fire_on: ["the user clicks save"]
  - id: this-not-that
    role: lesson
    reason: states a preference
    weight: 1.5
    phrases: not, pas
    pattern: \b(use|using|utilise)\s.{1,40}\b(not|pas)\s\S
    must_fire_on: ["use the task runner, not raw scripts"]
    must_not_fire_on: ["use the first option"]
  - id: in-this-order
    role: lesson
    reason: names when it holds
    phrases: before, after
    pattern: \b(before|after)\s(\w+ing|any|every|each)\b
    must_fire_on: ["regenerate the client after changing the api"]
    must_not_fire_on: ["it worked before the upgrade"]
  - id: language
    role: lesson
    reason: names the language to write in
    weight: 2.5
    phrases: >
      in english, in french, in german, in spanish, in japanese, in chinese, in korean, in portuguese, in italian, in russian, en français,
      en anglais, en español, en inglés, em português, em inglês, auf deutsch, auf englisch, in italiano, in inglese, на русском, на английском,
      日本語で, 日本語に, 英語で, 英語に, 用中文, 用英文, 繁體中文, 简体中文, 한국어로, 한글로, 영어로
    pattern: ^(?!.*(translat|왜|되어|なぜ|为什么|tradu|翻訳|翻译|翻譯|번역))
    must_fire_on: ["answer me in german", "コミットメッセージは英語で書いて"]
    must_not_fire_on: ["translate the title and show it in french"]
  - id: obligation
    role: lesson
    weight: 0.5
    phrases: make sure, ensure, must, have to, has to, need to, should, assure-toi, il faut, doit, doivent, deben, ること, 必须, 必須
    must_fire_on: ["commit messages should be lowercase"]
    must_not_fire_on: ["make the header blue"]
  - id: in-this-project
    role: lesson
    reason: said of the whole project
    weight: 1
    phrases: >
      this repo, this project, this codebase, this repository, this machine, in general, generally, everywhere, wherever, dans ce projet,
      dans ce dépôt, este proyecto, このプロジェクト, このリポジトリ, 这个项目, 這個專案
    must_fire_on: ["we squash in this repo"]
    must_not_fire_on: ["in this function"]
  - id: reproach
    role: lesson
    reason: you had to say it again
    weight: 2
    phrases: >
      i said, i told you, i've told you, i asked you, i already told, i didn't ask, i did not ask, i only asked, how many times,
      you forgot, you missed, you keep, you should have, you shouldn't have, you're supposed, you are supposed, you supposed,
      shouldn't you, why did you, why didn't you, why are you, through this before, over this before, we agreed, didn't we agree, je t'ai dit, déjà dit, tu as oublié, te dije, 言った, 我说过, 我說過
    must_fire_on: ["i told you not to push"]
    must_not_fire_on: ["the log said timeout"]
  - id: lasting-fact
    role: lesson
    reason: states a lasting fact
    weight: 2
    phrases: >
      on purpose, by design, deliberately, intentionally, lives in, checked out, cloned, is in, is at, are in, don't support, we target,
      is protected, is generated, are generated, auto-generated, gitignored, git-ignored, already running, is supposed to, exprès
    pattern: |
      \b(is|are)\s(\w+\s)?(on\spurpose|by\sdesign|deliberately|intentionally|checked\sout|cloned|protected|(auto-)?generated|git-?ignored|already\srunning)
      |\b(is|are|lives|out)\s(in|at)\s[@`]?((\.\.|~)/(?!downloads|desktop)|\S*\.env)|don't\ssupport|we\starget|exprès
    must_fire_on: ["the server lives in ../api", "that folder is ignored on purpose", "the client is generated"]
    must_not_fire_on: ["the bug is in the parser"]
  - id: within-reach
    role: lesson
    reason: tells the agent what it can reach
    weight: 1.5
    phrases: >
      have access, you can use, you can run, you can just, you can ssh, you should be able, yourself, if you need, we have a script,
      there is a script, there's a script, 自己, 自分で
    pattern: ^(?!.*\b(i|we|they|users?)\s(\S+\s){0,2}have\saccess)(?!.*\bif\syou\sneed\s(to|more|any|me)\b)
    must_fire_on: ["you have access to the staging logs", "ssh to the build box if you need a mac"]
    must_not_fire_on: ["i have access to the logs", "ask if you need more"]
  - id: one-off
    role: lesson
    weight: -3
    phrases: >
      for now, this once, this time, this one, right now, yet, for the moment, today, never mind, nevermind, no idea, don't know,
      don't worry, don't think, don't understand, don't care, leave it as, leave it for, in this case, for this pr, in this pr, for this task, this session, pour l'instant, cette fois,
      por ahora, esta vez, erstmal, 今回は, 一旦, とりあえず, 这次, 這次, 暂时, 暫時, 이번에는, 일단
    must_fire_on: ["don't commit yet", "skip it just this once"]
    must_not_fire_on: ["never commit to main"]

  # Requests, and the helpers that they name
  - id: imperative
    role: request
    pattern: |
      ^(\W|\d|(yes|no|ok|okay|and|then|also|now|so|but|first|finally|just|only|please|important|\w+ly)\b)*
      (add|address|always|analy[sz]e|answer|apply|ask|avoid|be|branch|build|bump|call|capture|check|checkout|clean|come|commit|compare|complete
      |confirm|consult|continue|create|delegate|delete|pin|say|talk|deploy|discuss|do(?!\s(we|you|i)\b)|document|don'?t|ensure|escalate|explain|explore|fetch|find|fix
      |follow|format|get|give|go|ground|implement|include|initiate|investigate|keep|launch|leave|let'?s|lint|look|make|merge|name|never|place|store|omit|open|plan|prefer|present|pull
      |push|put|read|rebase|record|remember|remove|reply|request|research|respond|reuse|review|run|save|search|seek|show|spawn|split|squash|start
      |stop|switch|take|tell|test|think|try|update|use|utili[sz]e|validate|verify|wait|work|write|(can|could|would)\s(you|we)|(we|you)\s(should|must|need)
      |did\s(you|we)|(?!(is|was|are|for|in|on|of|with|at|to|from|by|if|when|what|why|how|that|about|after|before|all|as|since|because|and|but|so|then|now|also|only|not|has|does|did|where|like|maybe)\b)[a-z]{3,}(?<!ed)(?<!ing)(?<![^s]s)\s(the|a|an|our|your)
      |i\s(want|need|would\slike)|i'd\slike|ajoute|crée|écris|fais|lance|mets|pense|relis|réponds|utilise|vérifie|peux-tu)\b
      (?!\s(is|are|was|were|has)\b)
    must_fire_on: ["and then update the docs", "can you rebase first"]
    must_not_fire_on: ["the docs are wrong", "do we have tests?", "build is broken"]
  # Keep `advice` to few content words, or the rules for two helpers would count as rewordings of each other.
  - id: named-agent
    role: helper
    phrases: agent, subagent
    pattern: |
      @"?(agent-)?(?P<what>[\w:-]+)(?(1)|\s\(agent\))
      |\b(use|using|with|via|ask|run|have|let|utilise)\s(the\s|our\s|(a\s)?(?=\S+[:-]))[`/$]?(?P<what2>[\w:-]{3,})`?\s(sub-?)?agent\b
    advice: Use the {what} agent where relevant, unprompted
    must_fire_on: ['check with @"security-auditor (agent)"', "ask the schema agent"]
    must_not_fire_on: ["the agent crashed"]
  - id: named-tool
    role: helper
    phrases: skill, mcp, plugin
    pattern: \b(use|using|with|via|run|check|utilise)\s(the\s|our\s)?[`/$]?(?P<what>[\w:-]{3,}`?\s(skill|mcp|plugin))\b
    advice: Use the {what} where relevant, unprompted
    must_fire_on: ["use the release-notes skill"]
    must_not_fire_on: ["write a skill"]

  # Habits of work that people ask for in many different words. With no phrases or pattern, the model recognises them.
  # Unless the person stated a rule, `advice` is the line, or a frame that gives their request an occasion.
  - id: changelog
    role: practice
    advice: "{said} with every change"
    usual: Update the changelog
    must_fire_on: ["commit and update the changelog"]
    must_not_fire_on: ["the changelog page is blank"]
  - id: docs-in-step
    role: practice
    advice: "{said} when behaviour changes"
    usual: Update the documentation
    must_fire_on: ["did we update the docs too?"]
    must_not_fire_on: ["read the docs"]
  - id: own-branch
    role: practice
    one_lesson: true
    advice: Work on a new branch for every change
    must_fire_on: ["always work on a feature branch", "never push to main"]
    must_not_fire_on: ["which branch is this?"]
  - id: worktree
    role: practice
    one_lesson: true
    advice: Work in a separate git worktree for every change
    must_fire_on: ["work in a new worktree"]
    must_not_fire_on: ["delete the worktree"]
  - id: start-from-latest
    role: practice
    advice: Pull the latest changes before starting new work
    must_fire_on: ["pull the latest main first"]
    must_not_fire_on: ["use the latest model"]
  - id: small-commits
    role: practice
    one_lesson: true
    advice: Make small commits, one for each logical change
    must_fire_on: ["make one commit per fix"]
    must_not_fire_on: ["commit the change"]
  - id: pull-request-text
    role: practice
    advice: "{said} whenever the branch changes"
    usual: Update the pull request's description
    must_fire_on: ["push and update the pr description"]
    must_not_fire_on: ["read the pr description"]
  - id: answer-reviewers
    role: practice
    one_lesson: true
    advice: Reply to each review comment on a pull request
    must_fire_on: ["reply to each review comment"]
    must_not_fire_on: ["the server does not respond"]
  - id: test-first
    role: practice
    one_lesson: true
    advice: Write a failing test before the code that makes it pass
    must_fire_on: ["write a failing test first"]
    must_not_fire_on: ["fix the failing test"]
  - id: add-tests
    role: practice
    advice: "{said} with every change"
    usual: Add or update tests
    must_fire_on: ["fix it and add a regression test"]
    must_not_fire_on: ["run the tests"]
  - id: checks-before-done
    role: practice
    advice: "{said} before finishing"
    usual: Run the tests
    must_fire_on: ["did you run the tests?"]
    must_not_fire_on: ["the build is slow"]
  - id: lint-left-failing
    role: practice
    advice: "{said}, and fix what it finds, before finishing"
    usual: Run the linter
    must_fire_on: ["lint is failing again"]
    must_not_fire_on: ["change the date format"]
  - id: try-it-for-real
    role: practice
    advice: "{said} before finishing"
    usual: Try your changes in the running program
    must_fire_on: ["verify it in the browser"]
    must_not_fire_on: ["the browser hangs"]
  - id: independent-review
    role: practice
    advice: Have your changes reviewed, and fix what the review finds, before finishing
    must_fire_on: ["do another round of review"]
    must_not_fire_on: ["review the parser"]
  - id: keep-it-simple
    role: practice
    one_lesson: true
    advice: Keep solutions simple
    must_fire_on: ["don't over-engineer it"]
    must_not_fire_on: ["a simple form"]
  - id: subagents
    role: practice
    advice: Hand large or independent pieces of work to subagents
    must_fire_on: ["do it using subagents"]
    must_not_fire_on: ["the agents page is blank"]
  - id: look-it-up
    role: practice
    advice: Check official documentation or search the web instead of guessing
    must_fire_on: ["check the official docs"]
    must_not_fire_on: ["update the docs"]
  - id: same-elsewhere
    role: practice
    advice: After fixing a mistake, look for the same mistake elsewhere
    must_fire_on: ["are there similar bugs elsewhere?"]
    must_not_fire_on: ["make the cards look similar"]
  - id: discuss-first
    role: practice
    advice: Present a plan, and wait for approval, before changing anything
    must_fire_on: ["show me a plan first"]
    must_not_fire_on: ["implement the plan"]
  - id: root-cause
    role: practice
    one_lesson: true
    advice: Find and fix the root cause instead of working around it
    must_fire_on: ["fix the root cause"]
    must_not_fire_on: ["the underlying table is empty"]
  - id: bump-version
    role: practice
    advice: Bump the version with every change
    must_fire_on: ["and bump the version"]
    must_not_fire_on: ["which version is this?"]
  - id: track-follow-ups
    role: practice
    advice: "{said} for whatever is put off until later"
    usual: File an issue
    must_fire_on: ["file an issue for the follow-ups"]
    must_not_fire_on: ["fix the issue"]
  - id: close-the-issue
    role: practice
    advice: "{said} when its work is done"
    usual: Close the issue
    must_fire_on: ["commit and close the ticket"]
    must_not_fire_on: ["close the dialog"]
  - id: address-reviews
    role: practice
    advice: Check a pull request's review comments, and fix the valid ones, before finishing
    must_fire_on: ["address the review comments"]
    must_not_fire_on: ["copilot is not signed in"]
  - id: watch-ci
    role: practice
    one_lesson: true
    advice: After pushing, wait for CI and fix what fails
    must_fire_on: ["wait for ci"]
    must_not_fire_on: ["make the button green"]
  - id: ask-questions
    role: practice
    advice: Ask questions when something is unclear, instead of guessing
    must_fire_on: ["ask me if anything is unclear"]
    must_not_fire_on: ["why does it ask me to log in?"]
  - id: write-it-down
    role: practice
    advice: "{said} so that later sessions have it"
    usual: Write what you find or decide into a file
    must_fire_on: ["write down what you learned"]
    must_not_fire_on: ["render the markdown as html"]
  - id: recommend
    role: practice
    one_lesson: true
    advice: When there are several options, say which one you recommend
    must_fire_on: ["which one do you recommend?"]
    must_not_fire_on: ["recommend products on the home page"]
  - id: keep-going
    role: practice
    one_lesson: true
    advice: Carry a task through to its end without stopping to ask
    must_fire_on: ["keep going until it is all done, don't stop to ask"]
    must_not_fire_on: ["the spinner keeps going"]
  - id: be-brief
    role: practice
    one_lesson: true
    advice: Keep what you write short and plain
    must_fire_on: ["keep the description short"]
    must_not_fire_on: ["the short url is broken"]
  - id: reuse-existing
    role: practice
    one_lesson: true
    advice: Look for existing code to reuse before writing new code
    must_fire_on: ["reuse the existing helper instead of duplicating it"]
    must_not_fire_on: ["the rows are duplicated"]
  - id: simplify-pass
    role: practice
    one_lesson: true
    advice: Go over new code and simplify it before finishing
    must_fire_on: ["do a simplify pass on the changes"]
    must_not_fire_on: ["simplify the signup form"]

  # Turns and lines
  - id: bare-driving
    role: driving
    pattern: |
      ^(\W|\b(yes|yeah|yep|ok|okay|sure|oui|please|now|and|then|go|ahead|on|continue|proceed|do|it|this|that|the|all|thanks
      |let's|lets|commit|push|changes?|create|open|make|a|pr|merged?|done|fix|good|great|looks|can|you|run|tests?|them|next)\b|\d)*$
    must_fire_on: ["ok, commit and push", "continue"]
    must_not_fire_on: ["commit in small steps"]
  - id: opening-no
    role: correction
    pattern: |
      ^(no+|nope|non|nein|não|нет|wait(?!\s(for|until|\d))|stop|wrong|not\sthat|actually|hold\son|hang\son|ugh|wtf|again[,:]|dude|that'?s\s(not|wrong)|why\s(did|are|would)\syou)\b(?!\s(idea|problem|worries))
      |^(いや|いえ|違う|ちがう|待って|不对|不對|不是|等等|等一下|아니|잠깐)
    must_fire_on: ["no, use the other client", "違う、pnpmを使って"]
    must_not_fire_on: ["no idea why", "now add the tests", "wait for the build"]
  - id: declining
    role: decline
    phrases: >
      skip, refrain, resist, quit, fewer, needn't, didn't, didnt, dont, won't, myself, out of scope, hold off, leave out, ignore
    must_fire_on: ["refrain from rebasing", "out of scope:", "i'll tag it myself"]
    must_not_fire_on: ["when you are done:"]
  - id: taken-to-heart
    role: heeded
    phrases: >
      duly noted, going forward, from now on, i'll remember, next time, my mistake, my bad, sorry, apologies, i should have, i shouldn't have,
      you're right, you're absolutely right, vous avez raison, tu as raison, 今後, すみません, 失礼, 抱歉
    must_fire_on: ["You're right, I skipped the hook."]
    must_not_fire_on: ["Fixed the new flag."]
  - id: written-to-memory
    role: heeded
    pattern: ^\S*\.claude/\S*/memory/\S+\.md$
    must_fire_on: ["/home/a/.claude/projects/shop/memory/feedback_git.md"]
    must_not_fire_on: ["src/memory/pool.md"]
  - id: written-to-instructions
    role: heeded
    pattern: ^(\S*/)?(claude|agents)\.md$
    must_fire_on: ["AGENTS.md"]
    must_not_fire_on: ["docs/agents/index.md"]
  - id: list-or-log
    role: pasted
    pattern: |
      \A(?!\s*(\[[^\]]*\]\(|<?https?://))
      \s*(\#{1,6}\s|\||>|\$\s|[❯⏺⎿●│✓✔✗]|at\s\S+[:(]|file\s"|traceback|\[?\d\d[:/-]\d\d|\d{4}-\d\d-\d\d|\[(?!image)\w+[\]:]
      |([-*]\s|\d+\.\s)?\*\*|\w*(error|warning|exception):|[{}]|\S+:\d+[:\s]|[+-]{3}\s|@@|you\sare\san?\s|//|/\*
      |[\w.-]+@[\w.-]+[:\s]\S*[~/]|\S+\son\s.*\svia\s\W)
    must_fire_on: ["## summary", "  file \"app.py\", line 3", "typeerror: x is undefined"]
    must_not_fire_on: ["keep answers short", "[https://h.org/pull/3](https://h.org/pull/3)", "[cart](src/cart.ts:12) is wrong", "http://localhost:3000 is blank"]

  # The exploration tree
  - id: explicit-choice
    role: choice
    pattern: \b(let'?s\s(go\swith|use|stick\swith)|go\swith|i\s(choose|chose|pick|decided)|option\s[a-d1-9]\b|on\spart\ssur)
    must_fire_on: ["let's go with sqlite"]
    must_not_fire_on: ["which option is faster?", "let's switch to the main branch"]
  - id: giving-up
    role: abandon
    pattern: \b(revert|undo|roll\s?back|scrap|give\sup\son|abandon|annule)\s(it|that|this|the|these|those|all|everything|ça|tout)\b
    must_fire_on: ["revert that, it made things worse"]
    must_not_fire_on: ["add an undo button"]
  - id: reverting-command
    role: revert
    pattern: git(?<!\wgit)\s(revert\s|reset\s--hard|restore\s(?!--staged)|checkout\s(head\s)?--\s)
    must_fire_on: ["git checkout -- src/cart.ts"]
    must_not_fire_on: ["git checkout -b cart", "git restore --staged a.txt"]
  - id: check-command
    role: check
    pattern: |
      (?:^|&&\s|;\s)(?:\w+=\S+\s|(?:env|time|npx|corepack|uv\srun|poetry\srun|bundle\sexec|python3?\s-m)\s)*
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

  # Commands that fail for a lasting reason. The group `what` names the cause. `advice` says what fails, with {command},
  # {what} and {typed} (the command up to `what`) filled in; the remedy that was seen to work is added to it. With no
  # cures and nothing to fill in, it is a whole rule. A failure is worth the queue when `weight` times its sessions reaches 2.
  - id: missing-program
    role: failure
    phrases: not found, not recognized, introuvable, env, no version is set, 未找到命令, 找不到命令, 見つかりません
    pattern: |
      command\snot\sfound:\s(?P<what>[\w.+-]+)|(?P<what2>[\w.+-]+)\s?[:：]\s?(command\snot\sfound(?!:)|commande\sintrouvable|未找到命令|找不到命令|コマンドが見つかりません)
      |(sh|exec|\d):\s(?P<what5>[\w.+-]+):\snot\sfound$|'(?P<what3>[\w.+-]+)'\sis\snot\srecognized|^env:\s\W?(?P<what4>[\w.+-]+)\W?:\sno\ssuch
      |"(?P<what6>[\w.+-]+)":\sexecutable\sfile\snot\sfound|no\sversion\sis\sset\sfor\s(command|shim:)\s(?P<what7>[\w.+-]+)
    cures: [command, first]
    advice: "{what} is not on the PATH"
    must_fire_on: ["bash: pytest: command not found", "zsh: command not found: python", "bash: make : commande introuvable", "sh: 1: tsc: not found"]
    must_not_fire_on: ["404 page not found", "gh: Not Found"]
  - id: unknown-flag
    role: failure
    phrases: flag, option, argument, switch
    pattern: |
      (unknown|unrecognized|illegal|invalid(?!\sargument)|unexpected|no\ssuch)\s(shorthand\s)?(flag|option|argument|switch)s?:?\s(--\s['"`‘]?(?P<letter>\w)\b|['"`‘]?(?P<what>-{1,2}\w[\w-]*))
      |flag\sprovided\sbut\snot\sdefined:\s(?P<what3>-[\w-]+)
    cures: [option, without]
    advice: "{command} rejects {what}"
    must_fire_on: ["unknown flag: --short", "sed: illegal option -- r"]
    must_not_fire_on: ['invalid argument "-1" for "--limit" flag', "unknown error", "invalid argument count"]
  - id: too-many-arguments
    role: failure
    weight: 0.7
    phrases: unexpected argument, too many arguments, accepts
    pattern: unexpected\sargument\s'(?P<what>\w[^']*)|too\smany\sarguments$|accepts\s(at\smost\s)?\d\sarg
    cures: [fewer]
    advice: "{command} rejects a further argument"
    must_fire_on: ["error: unexpected argument 'totals' found", "accepts at most 1 arg(s), received 3"]
    must_not_fire_on: ["error: unexpected argument '-r' found"]
  - id: unknown-subcommand
    role: failure
    phrases: command, subcommand, script, target, task, recipe
    pattern: |
      (unknown|unrecognized|no\ssuch)\s(sub)?command:?\s['"`]?(?P<what>[\w:-]+)|(command|script|task)\s['"`](?P<what3>[\w:-]+)['"`]\s(not\sfound|does\snot\sexist)
      |(missing\sscript:|script\snot\sfound|no\srule\sto\smake\starget|not\scontain\srecipe|how\sto\sbuild\stask)\s['"`]?(?P<what2>[\w:-]+)
      |no\stask\s['"`]?(?P<what4>[\w:-]+)['"`]?\sfound|packages\shas\sa\s"(?P<what5>[\w:-]+)"\sscript|'(?P<what6>[\w:-]+)'\sis\snot\san?\s\w+\scommand
    cures: [command, folder]
    advice: "{typed} is not available"
    must_fire_on: ["npm error missing script: \"check\"", "make: *** no rule to make target 'lint'", "docker: 'compose' is not a docker command."]
    must_not_fire_on: ["running command lint"]
  - id: unknown-field
    role: failure
    weight: 0.7
    phrases: unknown json field
    pattern: field:\s"(?P<what>\w+)
    cures: [without]
    advice: "{command} has no JSON field {what}"
    must_fire_on: ['Unknown JSON field: "size"']
    must_not_fire_on: ["unknown error"]
  - id: ignored-path
    role: failure
    phrases: paths are ignored by
    pattern: ignored\sby.*(\n(?P<what>\S+)$)?
    cures: [without, option]
    advice: "{what} is git-ignored, so `git add` refuses it"
    must_fire_on: ["the following paths are ignored by one of your .gitignore files:\nbuild"]
    must_not_fire_on: ["3 tests ignored"]
  - id: wrong-folder
    role: failure
    phrases: could not find, could not read, go.mod, no makefile found, no configuration file, no package.json, main module
    pattern: |
      could\snot\s(find|read)\s`?\w+\.(toml|json|mod)|go\.mod\sfile\snot\sfound|(contain|find)\smain\smodule
      |no\s(makefile\sfound|configuration\sfile\sprovided|package\.json)
    cures: [folder]
    advice: "{command} does not find the project from other folders"
    must_fire_on: ["error: could not find `cargo.toml` in `/app`"]
    must_not_fire_on: ["could not find the user"]
  - id: left-in-a-subfolder
    role: failure
    weight: 0.25
    phrases: could not open directory, pathspec
    pattern: could\snot\sopen\sdirectory|fatal:\spathspec\s.*did\snot\smatch
    programs: [git add]
    cures: [folder]
    advice: "{command} has failed on paths that were relative to another folder"
    must_fire_on: ["fatal: pathspec 'web/a.ts' did not match any files"]
    must_not_fire_on: ["added the pathspec"]
  - id: sandbox-port
    role: failure
    phrases: listen, bind
    pattern: (listen|bind)\b.*(eperm|not\spermitted|permission\sdenied)
    one_lesson: true
    cures: [sandbox]
    advice: "{command} needs to listen on a local port"
    must_fire_on: ["error: listen eperm: operation not permitted 127.0.0.1"]
    must_not_fire_on: ["listening on port 80"]
  - id: sandbox-cache
    role: failure
    phrases: not permitted, read-only file, permission denied
    pattern: cache.*(not\spermitted|read-only\sfile|permission\sdenied)
    cures: [command, sandbox]
    advice: "{command} cannot write to its default cache"
    must_fire_on: ["open /home/a/.cache/build/x: operation not permitted"]
    must_not_fire_on: ["cache hit"]
  - id: sandbox-heredoc
    role: failure
    phrases: temp file for here document
    pattern: here.document.*not\spermitted
    one_lesson: true
    cures: []
    advice: Here-documents fail in the sandbox, which forbids the shell's temporary file
    must_fire_on: ["zsh:1: can't create temp file for here document: operation not permitted"]
    must_not_fire_on: ["cannot create temp file for here-document: no space left on device"]
  - id: sandbox-write
    role: failure
    weight: 0.5
    phrases: operation not permitted, read-only file system
    cures: [sandbox, command]
    advice: "{command} does something that the sandbox forbids"
    must_fire_on: ["unable to create '.git/index.lock': operation not permitted"]
    must_not_fire_on: ["operation complete"]
  - id: missing-module
    role: failure
    phrases: no module named
    pattern: no\smodule\snamed\s'?(?P<what>\w+)(?![\w.])
    cures: [command]
    advice: "{command} runs an interpreter that lacks {what}"
    must_fire_on: ["/usr/bin/python3: no module named pytest"]
    must_not_fire_on: ["importing module named cart", "no module named 'shop.old'"]
  - id: nothing-selected
    role: failure
    weight: 0.7
    phrases: no tests found, no test files found, no tests collected, no test matches, build constraints exclude
    cures: [option, folder, command]
    advice: "{command} finds nothing to run"
    must_fire_on: ["No tests found, exiting with code 1"]
    must_not_fire_on: ["12 tests found"]
  - id: no-such-target
    role: failure
    phrases: no library targets, no bin target, no test target, no projects matched, no workspaces found, did not match any packages, which binary to run
    pattern: (?P<what>no\s\w+\s(targets?|matched|found)|did\snot\smatch\sany\spackages|which\sbinary\sto\srun)
    cures: [option, without, folder, command]
    advice: "{command} names a target or package that is not there"
    must_fire_on: ["error: no library targets found in package `shop`", "No projects matched the filters"]
    must_not_fire_on: ["3 targets built"]
  - id: wrong-repository
    role: failure
    weight: 0.7
    phrases: could not resolve to a repository
    pattern: name\s'(?P<what>[\w./-]+)'
    one_lesson: true
    cures: []
    advice: "There is no repository {what}"
    must_fire_on: ["GraphQL: Could not resolve to a Repository with the name 'a/b'."]
    must_not_fire_on: ["could not resolve host"]
  - id: unmatched-glob
    role: failure
    weight: 0.2
    phrases: no matches found
    pattern: found:\s(?P<what>\S+)
    one_lesson: true
    cures: [quoting]
    advice: zsh aborts a command whose unquoted glob matches nothing
    must_fire_on: ["zsh: no matches found: *.log"]
    must_not_fire_on: ["3 matches found"]
  - id: reserved-variable
    role: failure
    phrases: read-only variable
    pattern: variable:\s(?P<what>\w+)
    cures: []
    advice: "{what} is read-only in zsh, so give shell variables other names"
    must_fire_on: ["zsh: read-only variable: status"]
    must_not_fire_on: ["read-only file"]
  - id: leading-equals
    role: failure
    weight: 0.7
    phrases: not found
    pattern: ^\S+:\d+:\s==+\snot\sfound
    programs: [echo]
    one_lesson: true
    cures: []
    advice: zsh fails on an unquoted word that starts with `=`, so quote separators, as in `echo '==='`
    must_fire_on: ["(eval):2: == not found"]
    must_not_fire_on: ["== page not found =="]
  - id: blocked-sleep
    role: failure
    weight: 0.7
    phrases: blocked sleep
    programs: [sleep]
    one_lesson: true
    cures: []
    advice: A long `sleep` before another command is blocked, so wait with an `until` loop or in the background
    must_fire_on: ["<tool_use_error>Blocked: sleep 40 followed by: tail log"]
    must_not_fire_on: ["sleep: invalid time interval"]
  - id: out-of-time
    role: failure
    weight: 0.5
    phrases: command timed out
    cures: []
    advice: "{command} keeps running out of time"
    must_fire_on: ["Command timed out after 2m 0s"]
    must_not_fire_on: ["curl: (28) operation timed out"]
  - id: passing-trouble
    role: passing
    phrases: >
      conflict, index.lock, would be overwritten, non-fast-forward, fetch first, nothing to commit, no changes added,
      nothing added, unstaged changes, uncommitted changes, fast-forward, could not apply, unmerged, no upstream, already exists,
      already used by, already checked out, not a working tree, did not match, no stash, timed out, timeout, etimedout, econnreset, could not resolve host,
      could not resolve hostname, error connecting, enotfound, no such host, name resolution, lookup address, connection refused, connection reset,
      rate limit, http 404, http 502, http 503, no such file, is a directory, tool_use_error, stdin is closed, assertion, assertionerror, traceback, expect,
      could not compile, syntax error, unknown revision, pending, in progress, no checks reported, no pull requests found, interrupted
    must_fire_on: ["CONFLICT (content): Merge conflict in a.txt", "AssertionError: charged twice"]
    must_not_fire_on: ["error: this workspace needs the --locked flag"]
