"""The search for literals gives the same results with and without `ahocorasick-rs`."""

import sys
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.text.scan import Literals


def without_the_library(literals):
    with mock.patch.dict(sys.modules, ahocorasick_rs=None):
        return Literals(literals)


@pytest.mark.parametrize("make", [Literals, without_the_library])
def test_overlapping_literals_are_found_in_any_case(make):
    assert make(["key", "api_key", "aa"]).places("é API_KEY aaa") == [(1, 2, 9), (0, 6, 9), (2, 10, 12), (2, 11, 13)]
    assert make(["clé"]).occur_in("CLé") and not make(["clé"]).occur_in("cle")


@given(st.lists(st.text("ab é", min_size=1, max_size=4), unique=True), st.text("abAB é\0"))
def test_both_searches_agree(literals, text):
    pytest.importorskip("ahocorasick_rs")
    fast, plain = Literals(literals), without_the_library(literals)
    assert (plain.places(text), plain.occur_in(text)) == (fast.places(text), fast.occur_in(text))
