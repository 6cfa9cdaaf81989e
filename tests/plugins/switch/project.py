"""A project whose switch script sets up and tears down each job, unless a test says otherwise."""

from tests.cluster.scenario_steps import run_steps


def start_hook(body):
    return f'function slurm_switch_job_start(job) T("start") {body} end '


def complete_hook(body):
    return f'function slurm_switch_job_complete(job, info) T("complete", info and info.vni) {body} end '


def run_project(script, steps, parameters="switch_timeout=50", files=None, conf="", **options):
    project = {"switch.lua": start_hook("return 0, {vni = 7}") + complete_hook("return 0") + script} | (
        files or {}
    )
    conf += f"\nSwitchType=switch/lua\nSlurmctldParameters={parameters}"
    return run_steps(project, steps, conf, **options)
