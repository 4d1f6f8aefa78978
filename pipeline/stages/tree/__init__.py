"""The exploration tree: what was asked, tried, decided and dropped."""
