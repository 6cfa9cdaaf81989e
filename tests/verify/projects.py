"""Small projects for the tests of `verify`."""

from msgspec.structs import replace

from workbench.engine.loading.plan import RunPlan
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.trace.model import Setup
from workbench.verify.comparison import TranscriptComparison
from workbench.verify.masking import Masks
from workbench.verify.players import play_simulated

SCENARIO = "test.scenario.yaml"


def project(scenario, submit="", conf=""):
    """Return the files of a project whose job_submit hook runs `submit`, and then accepts the job."""
    return {
        SCENARIO: scenario,
        "slurm.conf": f"JobSubmitPlugins=lua\n{conf}NodeName=n1 CPUs=2\n"
        "PartitionName=main Nodes=ALL Default=YES\n",
        "job_submit.lua": f"function slurm_job_submit(job, parts, uid)\n{submit}\nreturn slurm.SUCCESS end\n"
        "function slurm_job_modify() return slurm.SUCCESS end\n",
        "job.sh": "#!/bin/sh\ntrue\n",
    }


def plan_of(files):
    return RunPlan(Setup("test", {name: text.encode() for name, text in files.items()}, SCENARIO))


def compare_projects(real_files, simulated_files, ignored=()):
    """Compare two simulated runs of one scenario. The first takes the place of the real cluster."""
    with SupervisedRunner() as runner:
        real, _ = play_simulated(runner, plan_of(real_files), final_wait=12)
        simulated, _ = play_simulated(runner, plan_of(simulated_files), final_wait=30)
    real = replace(real, jobs=list({entry.job: entry for entry in real.jobs}.values()))
    steps = plan_of(simulated_files).scenario.steps
    return TranscriptComparison(steps, real, simulated, Masks((real, simulated), ignored))
