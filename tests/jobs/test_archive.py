from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from cedcli.jobs.archive import read_archive, write_archive


class Pair(NamedTuple):
    one: object
    other: object


ARRAYS = arrays(st.sampled_from(["f4", "f8", "i1", "?"]), array_shapes(min_dims=0, min_side=0))
LEAVES = st.one_of(
    *(st.none(), st.integers(), st.floats(allow_nan=False), st.text(max_size=5)),
    *(ARRAYS, ARRAYS.map(np.transpose), st.floats(width=32).map(np.float64)),
)
TREES = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.builds(Pair, inner, inner),
        st.dictionaries(st.tuples(st.integers()), inner, max_size=2),
    ),
    max_leaves=6,
)


def fingerprint(value):
    if isinstance(value, np.ndarray | np.generic):
        return type(value), value.dtype, value.shape, value.flags.fnc, value.tobytes()
    if isinstance(value, dict | list | tuple):
        return type(value), [*map(fingerprint, value.items() if isinstance(value, dict) else value)]
    return type(value), repr(value)


@given(TREES)
def test_what_is_read_is_what_was_written_to_the_bit(tree):
    write_archive(Path("saved.npz"), tree)
    assert fingerprint(read_archive(Path("saved.npz"), [Pair])) == fingerprint(tree)


@pytest.mark.filterwarnings("ignore:The checkpoint")
@given(st.data())
def test_damage_never_gives_other_numbers(data):
    tree, path = Pair(np.arange(40.0).reshape(5, 8), [1.5, np.ones(3, "f4")]), Path("saved.npz")
    write_archive(path, tree)
    content = bytearray(path.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    content[place] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content[: data.draw(st.sampled_from([place, None]))])
    found = read_archive(path, [Pair])
    assert found is None or fingerprint(found) == fingerprint(tree)


def test_a_kind_of_record_that_was_not_named_is_never_made():
    write_archive(Path("saved.npz"), Pair(1, 2))
    with pytest.warns(UserWarning, match="damaged"):
        assert read_archive(Path("saved.npz"), []) is None
