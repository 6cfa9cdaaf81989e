"""No command raises a Python exception, whatever its arguments are."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.commands.terminal import Terminal
from workbench.commands import catalog
from workbench.commands.completion import completions
from workbench.commands.submit import salloc, sbatch, srun

UNUSUAL_VALUES = (
    "", "0", "1", "2", "-1", "+5", "1-2", "2_1", "2_[1-2]", "1.0", "1,2", "99999999999", "9" * 5000, "٣", "²",
    "n1", "n[1-2]", "n[", "n[1-999999999]", "main", "seat:1", "gpu:1", "%", "%.5i|%T", "%all",
    "{}", ":", "ALL", "now+1day", "9999-12-31", "afterok:1", "job.sh", "true", "DRAIN", "/", "a b", "é\0",
)  # fmt: skip
VALUES = st.sampled_from(UNUSUAL_VALUES) | st.text(max_size=4)
SUBMIT_FLAGS = {"sbatch": sbatch.FLAGS, "srun": srun.FLAGS, "salloc": salloc.FLAGS}


@st.composite
def command_lines(draw):
    words = [draw(st.sampled_from([*catalog.COMMANDS, "scontrol", "scontrol"]))]
    for _ in range(draw(st.integers(0, 5))):
        choices = completions(words)
        plain = [word for word in choices if not word.startswith("-")]
        if words[0] in SUBMIT_FLAGS:
            choices += [
                f"--{flag.name}" + "=" * bool(flag.value) for flag in SUBMIT_FLAGS[words[0]].by_name.values()
            ]
        word = draw(st.sampled_from(plain) if plain else st.sampled_from(choices) | VALUES)
        words.append(word + draw(VALUES) if word.endswith("=") else word)
    return words + {"sbatch": ["job.sh"], "srun": ["true"], "salloc": ["true"]}.get(words[0], [])


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.lists(command_lines(), max_size=4), st.sampled_from(["alice", "root"]))
def test_arbitrary_arguments_raise_no_exception(commands, user):
    terminal = Terminal()
    try:
        terminal.ok("salloc --no-shell")
        terminal.ok("sbatch -H -a 1-3 job.sh")
        for words in commands:
            answer = terminal(words, user)
            assert answer is None or answer.status == 0 or answer.err or answer.out
        terminal.sleep(4)
        assert "JobId=1 " in terminal.ok("scontrol -d show job")
        assert terminal.ok("squeue -t all -o %all") and terminal.ok("sinfo -a -o %all")
    finally:
        terminal.sim.close()
