"""The knowledge base: ledger, journal and the readable files that follow them."""
