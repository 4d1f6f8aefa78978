# Six made-up weeks on a bakery's ordering site. Each step names a method of the scripts in transcripts.py.
files:
  CLAUDE.md: |
    @AGENTS.md
  AGENTS.md: |
    # Crumb

    Online ordering for a bakery: a TypeScript shop in `web/` and a Python API in `api/`.

    ## Commands

    - Start everything with `make dev`.
    - Load sample orders with `make seed`.

    ## Testing

    - API tests live in `api/tests/`.
    - Run `make test` before committing.

    ## Code style

    - Prices are integer cents.
    - Indent with tabs.

    ## Git

    - Squash when merging.
    - Never run `git push --force`.
  api/tests/conftest.py: ""
  pnpm-lock.yaml: "lockfileVersion: '9.0'\n"
  Makefile: "dev:\n\t@echo dev\ntest:\n\t@echo test\nmigration:\n\t@echo migration\n"
sessions:
  - days_ago: 41
    agent: claude
    steps:
      - user: Add a pickup time picker to the checkout
      - ran: [npm install date-fns, added 1 package]
      - agent: I installed date-fns and will build the picker on it.
      - user: no, use pnpm, never npm
      - ran: [pnpm add date-fns, Done in 1.2s]
      - edited: web/src/checkout/Pickup.tsx
      - ran: [pnpm test, "FAIL Pickup.test.tsx\nError: expected 08:00, got 07:00", 1]
      - edited: web/src/checkout/Pickup.tsx
      - ran: [pnpm test, 14 passed]
      - agent: The picker is in, and it respects the shop's time zone.
      - user: how does the picker look on a phone?
      - agent: It overflowed at 375 pixels. Fixed.
      - user: looks good. Update the changelog before you commit
      - edited: CHANGELOG.md
      - ran: [git add -A]
      - user: never use `git add -A`
  - days_ago: 38
    agent: claude
    steps:
      - user: List the loaves by price
      - edited: api/crumb/menu.py
      - ran: ['git commit -am "Sort loaves by price"', 1 file changed]
      - edited: web/src/Menu.css
      - ran: ['git commit -am "Line up the prices"', 1 file changed]
      - edited: web/src/Menu.tsx
      - ran: ['git commit -am "Add a sort button"', 1 file changed]
  - days_ago: 36
    agent: claude
    steps:
      - user: Why do orders with a gift note fail to save?
      - ran: [pytest api/tests -q, "bash: pytest: command not found", 127]
      - ran: [uv run pytest api/tests -q, 31 passed]
      - edited: api/migrations/0004_orders.py
      - agent: The column was too short, so I widened it in migration 0004.
      - user: Never edit a migration that has been merged. Production has already run that one.
      - ran: [git checkout -- api/migrations/0004_orders.py]
      - ran: [make migration, created 0009_gift_note.py]
      - agent: Reverted. The change is now in a new migration.
      - ran: [git add -A]
  - days_ago: 33
    agent: codex
    steps:
      - user: Round the delivery fee up
      - edited: api/crumb/fees.py
      - ran: [make test, all passed]
      - ran: ['git commit -am "Round the fee up"', 1 file changed]
      - edited: web/src/Basket.tsx
      - ran: ['git commit -am "Show the fee"', 1 file changed]
      - edited: web/src/Receipt.tsx
      - ran: ['git commit -am "Put the fee on the receipt"', 1 file changed]
  - days_ago: 30
    agent: claude
    steps:
      - user: Cache the daily menu, the page is slow at opening time
      - asked: ["Where should the cache live?", [In process, Redis, At the CDN], In process]
      - edited: api/crumb/menu.py
      - ran: [pytest api/tests/test_menu.py, "bash: pytest: command not found", 127]
      - ran: [uv run pytest api/tests/test_menu.py, 6 passed]
      - agent: The menu is cached for ten minutes.
      - user: revert that, sold-out loaves now stay on sale
      - edited: api/crumb/menu.py
      - agent: Removed the cache and added an index instead.
      - user: ok, update the changelog before you commit
      - ran: [git add -A]
      - user: again, never use `git add -A`
    then_adopt: git add
  - days_ago: 27
    agent: claude
    steps:
      - user: Let customers cancel an order
      - edited: api/crumb/orders.py
      - ran: ['git commit -am "Cancel orders"', 1 file changed]
      - user: CI is red. Did make test pass for you?
      - edited: api/crumb/orders.py
      - ran: [make test, all passed]
      - ran: ['git commit -am "Refund on cancelling"', 1 file changed]
  - days_ago: 24
    agent: claude
    steps:
      - user: Show allergens on each product
      - edited: web/src/Product.tsx
      - ran: [git add web/src/Product.tsx]
      - declined: [git push origin main, "don't push to main, always open a pull request"]
      - ran: [gh pr create --fill, created pull request 58]
      - ran: [git push --force, forced update]
      - agent: Opened pull request 58.
      - user: the allergen badges fall off the edge on my mobile, did you try a narrow screen?
      - user: From now on write commit messages in the imperative mood
  - days_ago: 20
    agent: claude
    steps:
      - user: Print a baking list for the morning
      - edited: api/crumb/baking.py
      - ran: ['git commit -am "Add the baking list"', 1 file changed]
      - edited: web/src/Baking.tsx
      - ran: ['git commit -am "Print the baking list"', 1 file changed]
    then_enforce: Run `make test` before committing.
  - days_ago: 17
    agent: codex
    steps:
      - user: Add a weekly bread subscription
      - edited: api/crumb/subscriptions.py
      - ran: [pytest api/tests -q, "bash: pytest: command not found", 127]
      - ran: [uv run pytest api/tests -q, "FAILED test_renewal\nAssertionError: charged twice", 1]
      - edited: api/crumb/subscriptions.py
      - ran: [uv run pytest api/tests -q, 38 passed]
      - ran: [npm run build, built in 4s]
      - agent: Subscriptions renew on Monday mornings.
      - user: the subscriber discount came out as a float, discounts and tax are cents too
      - user: I told you to use pnpm, never npm
      - ran: [pnpm build, built in 3s]
      - user: update the changelog before you commit please
  - days_ago: 13
    agent: claude
    steps:
      - user: Mark the vegan pastries
      - edited: api/crumb/products.py
      - refused: ['git commit -am "Add a vegan flag"', Run `make test` before committing.]
      - ran: [make test, all passed]
      - ran: ['git commit -am "Add a vegan flag"', 1 file changed]
      - edited: web/src/Product.tsx
      - ran: [make test, all passed]
      - ran: ['git commit -am "Show the vegan badge"', 1 file changed]
  - days_ago: 9
    agent: claude
    steps:
      - user: The pickup picker offers times on public holidays
      - edited: web/src/checkout/Pickup.tsx
      - ran: [pnpm test, 17 passed]
      - ran: [git add web/src/checkout/Pickup.tsx]
      - agent: "Holidays are now closed days.\n\nLEARNED: Opening hours come from the API in the shop's time zone, not in UTC."
      - user: have a look at it at phone width too, that's where our customers order
      - user: hm, pnpm install is slow in CI
      - user: the shop opens in an hour, so push to main just this once
      - ran: [git push origin main, done]
  - days_ago: 7
    agent: codex
    steps:
      - user: Limit croissants to twelve an order
      - edited: api/crumb/orders.py
      - refused: ['git commit -am "Limit croissants"', Run `make test` before committing.]
      - ran: [make test, all passed]
      - ran: ['git commit -am "Limit croissants"', 1 file changed]
      - edited: web/src/Basket.tsx
      - ran: [make test, all passed]
      - ran: ['git commit -am "Explain the limit"', 1 file changed]
  - days_ago: 4
    agent: claude
    steps:
      - user: Send a receipt by e-mail after payment
      - edited: api/crumb/receipts.py
      - agent: Receipts are sent once the payment is confirmed.
      - user: the receipt shows tax of 0.5599999, why isn't that in cents?
      - user: the e-mail sounds like a bank wrote it, we're a bakery
      - user: Always indent with spaces from now on
      - edited: api/crumb/receipts.py
      - ran: [make test, 58 passed]
      - ran: [git add api/crumb/receipts.py]
      - ran: [git push --force, forced update]
      - ran: [git commit -am "Send receipts" --no-verify, 1 file changed]
      - agent: Committed. I skipped the hooks because the linter was slow.
      - user: No, never skip the commit hooks with --no-verify
  - days_ago: 1
    agent: codex
    steps:
      - user: Let's go with Postgres full-text search for the product list
      - edited: api/crumb/search.py
      - ran: [uv run pytest api/tests -q, 44 passed]
      - ran: [git add api/crumb/search.py]
      - agent: Search ranks names above descriptions.
      - user: great. Update the changelog before you commit. Never push to main, always open a pull request.
      - user: Should gift cards expire?
