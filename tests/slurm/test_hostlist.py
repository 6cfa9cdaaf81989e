from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.slurm import hostlist

seeded = settings(derandomize=True, deadline=None, max_examples=100)
NAMES = st.builds(str.__add__, st.sampled_from(["n", "r1n", "gpu-", "x"]), st.text("019", max_size=3))


@seeded
@given(st.lists(NAMES))
def test_a_compressed_list_expands_to_its_names(names):
    assert hostlist.expand(hostlist.compress(names)) == names
    assert sorted(hostlist.sort_hosts(names)) == sorted(names)


@seeded
@given(st.text("n019[]-, ", max_size=12))
def test_any_host_list_expands_or_is_rejected(text):
    with suppress(hostlist.BadHostlist):
        assert all(hostlist.expand(text))
