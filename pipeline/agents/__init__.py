"""One package for each coding agent. `protocol.py` says what a package provides, and `registry.py` lists them."""
