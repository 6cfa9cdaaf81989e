"""Our hres plugin does what Slurm's own plugin did with 521 small scripts, on each Lua version."""

import pytest

from tests.plugins.hres.probe_driver import RECORDING, ProbeDriver

# These scripts use Lua's `error` as a hook. The function then has two global names, and the one in Lua's
# message depends on the order of a hash table, which differs between runs of the real plugin.
NAME_DEPENDS_ON_HASH_ORDER = {"nonfunction-validate-builtin", "nonfunction-async-builtin"}
KNOWN_DISAGREEMENTS = {"5.1": set(), "5.3": NAME_DEPENDS_ON_HASH_ORDER, "5.4": NAME_DEPENDS_ON_HASH_ORDER}


@pytest.mark.parametrize("version", KNOWN_DISAGREEMENTS)
def test_only_the_known_probes_disagree(version, monkeypatch):
    disagreements = {}
    for probe in RECORDING["probes"]:
        recorded = probe.get(f"real_on_lua_{version}", probe["real"])
        simulated = ProbeDriver(probe, version, monkeypatch).run()
        if simulated != recorded:
            disagreements[probe["name"]] = f"recorded:  {recorded}\nsimulated: {simulated}"
    assert len(RECORDING["probes"]) == 521
    unexpected = [
        f"{name}\n{text}" for name, text in disagreements.items() if name not in KNOWN_DISAGREEMENTS[version]
    ]
    assert set(disagreements) == KNOWN_DISAGREEMENTS[version], "\n".join(unexpected)
