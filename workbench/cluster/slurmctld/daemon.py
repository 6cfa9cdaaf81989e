"""Starts, stops and crashes slurmctld."""

from collections.abc import Callable
from typing import Literal

from msgspec.structs import replace

from workbench.cluster.model.node import Node, Partition
from workbench.cluster.model.resources import ResourceTable
from workbench.cluster.plugin_api.controller_plugin import DaemonStartFailed, PausedPlugin, Plugin
from workbench.cluster.slurmctld import lifecycle, node_admin
from workbench.cluster.slurmctld.accounting.partition_access import check_configuration
from workbench.cluster.slurmctld.controller import Controller, log_level
from workbench.cluster.slurmctld.scheduling import scheduler
from workbench.host.process import Log, Process
from workbench.host.process_death import ProcessDied
from workbench.project.conf.resources_yaml import read_resources, resource_notes
from workbench.project.conf.retired_keys import check_keys
from workbench.project.conf.slurm_conf import SLURM_CONF_FILE, read_slurm_conf
from workbench.project.settings import CONTROLLER_HOST, ConfigRejected, SlurmConf
from workbench.sim import MILLISECOND
from workbench.slurm.releases import Behaviour
from workbench.trace.events import Cause, DaemonChanged, ProblemFound
from workbench.util.problems import BadInput, Problem, RuleId

_START_US = 2 * MILLISECOND


def start(controller: Controller, cause: Cause) -> None:
    old = controller.process
    controller.process = Process(old.host, old.user, old.log, pid=controller.sim.new_pid())
    controller.state = "starting"
    _record_state(controller, "starting", cause)
    controller.spawn("slurmctld", lambda: _boot(controller, cause), _START_US)
    wait_until_running_or_down(controller)


def restart(controller: Controller, crash: bool, cause: Cause) -> None:
    if not crash:
        wait_until_running_or_down(controller)
    pid = controller.process.pid
    if crash and controller.state != "down":
        _exit_abnormally(controller, "crashed", cause)
    elif controller.state == "running":
        shut_down(controller, cause, lambda plugin: plugin.stop(crashed=False))
    if controller.process.pid == pid:
        start(controller, cause)
    else:  # A crash during the shutdown has already started the next daemon.
        wait_until_running_or_down(controller)


def shut_down(controller: Controller, cause: Cause, stop_plugin: Callable[[Plugin], object]) -> None:
    """Stop a running slurmctld cleanly, and wait until it has stopped."""
    controller.state = "stopping"
    controller.sim.join(controller.spawn("slurmctld", lambda: _shut_down(controller, cause, stop_plugin)))


def wait_until_running_or_down(controller: Controller) -> bool:
    """Wait for a start or a shutdown to end, and return whether slurmctld is running."""
    controller.changed.wait_until(lambda: controller.state in ("running", "down"))
    return controller.state == "running"


def _record_state(
    controller: Controller,
    state: Literal["starting", "running", "stopped", "crashed", "refused"],
    cause: Cause,
) -> None:
    controller.sim.record(DaemonChanged(CONTROLLER_HOST, "slurmctld", state, cause))
    controller.changed.notify()


def _kill_other_threads(controller: Controller) -> None:
    sim = controller.sim
    for thread in list(sim.threads):
        if thread.process is controller.process and thread is not sim.current:
            sim.kill(thread)


def handle_death(controller: Controller, death: ProcessDied) -> None:
    """End slurmctld because a script has ended its process. It stays down until it is restarted."""
    was_starting = controller.state == "starting"
    _end_process(controller)
    consequence = "Until slurmctld is started again, no job can start or finish, and Slurm's commands fail."
    if was_starting and controller.reconfiguring:
        consequence = "The reconfigure fails, and the old slurmctld continues."
    death.record("slurmctld", consequence, "refused" if was_starting else "crashed")
    controller.changed.notify()


def _exit_abnormally(controller: Controller, state: Literal["crashed", "refused"], cause: Cause) -> None:
    _end_process(controller)
    _record_state(controller, state, cause)


def _end_process(controller: Controller) -> None:
    controller.state = "down"
    _kill_other_threads(controller)
    for plugin in reversed(controller.plugins):
        plugin.stop(crashed=True)


def _shut_down(controller: Controller, cause: Cause, stop_plugin: Callable[[Plugin], object]) -> None:
    controller.log.info("Terminate signal SIGTERM received")
    with controller.lock:  # A running scheduling pass may still start threads that must be waited for.
        pass
    for plugin in controller.plugins:
        plugin.quiesce()
    with controller.lock:
        controller.log.info("Saving all slurm state")
        _kill_other_threads(controller)
        for plugin in reversed(controller.plugins):
            stop_plugin(plugin)
    _record_state(controller, "stopped", cause)


def _boot(controller: Controller, cause: Cause) -> None:
    with controller.lock:
        try:
            removed_nodes = _configure(controller, cause)
            controller.load_plugins()
            for plugin in controller.plugins:
                plugin.start()
        except (BadInput, DaemonStartFailed) as error:
            _refuse_configuration(controller, error)
            return
        _start_new_slurmds(controller)
        _recover_jobs(controller, removed_nodes, cause)
        controller.started_us = controller.sim.now_us
        _serve(controller, cause)


def reload(controller: Controller, cause: Cause) -> None:
    """Read the configuration again in the running slurmctld, which keeps its threads and Lua states."""
    with controller.lock:
        old_process = controller.process
        try:
            removed_nodes = _configure(controller, cause)
            for thread in controller.sim.threads:
                thread.process = controller.process if thread.process is old_process else thread.process
            controller.load_plugins()
            for plugin in controller.plugins:
                plugin.reload_configuration()
        except (BadInput, DaemonStartFailed) as error:
            _refuse_configuration(controller, error)
            return
        _start_new_slurmds(controller)
        _revalidate_jobs(controller, cause)
        _remove_nodes(controller, removed_nodes, cause)
        controller.queue.request_pass()


def _refuse_configuration(controller: Controller, error: BadInput | DaemonStartFailed) -> None:
    if isinstance(error, DaemonStartFailed):
        _exit_abnormally(controller, "refused", error.cause)
        return
    lines = error.log if isinstance(error, ConfigRejected) else ()
    for level, text in lines or (("fatal", error.problem.message),):
        controller.log.write(level, text)
    controller.sim.record(ProblemFound(error.problem))
    _exit_abnormally(controller, "refused", Cause(str(error), problem=error.problem))


def _start_new_slurmds(controller: Controller) -> None:
    for node in controller.nodes:
        if not node.slurmd_started:
            node.slurmd_started = True
            controller.slurmds.start_slurmd(node)


def resume(controller: Controller, paused: list[PausedPlugin], cause: Cause) -> None:
    """Let a slurmctld that was stopped for a reconfigure continue, with the state that it has in memory."""

    def run() -> None:
        controller.log.info("Resuming operation, reconfigure failed.")
        with controller.lock:
            try:
                while paused:
                    paused.pop().resume()
            except (BadInput, DaemonStartFailed) as error:
                failure = error.cause if isinstance(error, DaemonStartFailed) else Cause(str(error))
                _exit_abnormally(controller, "refused", failure)
                return
            _record_layers(controller, cause)
            _resume_jobs(controller, [], cause)
            _serve(controller, cause)

    controller.state = "starting"
    controller.spawn("slurmctld", run)
    wait_until_running_or_down(controller)


def _serve(controller: Controller, cause: Cause) -> None:
    controller.state = "running"
    controller.log.info("Running as primary controller")
    _record_state(controller, "running", cause)
    controller.redeliver()
    controller.spawn("slurmctld scheduler", lambda: scheduler.scheduler_loop(controller))


def _configure(controller: Controller, cause: Cause) -> list[Node]:
    """Read and apply the configuration, and return the nodes that were removed from it."""
    sim, machines = controller.sim, controller.machines
    conf = replace(read_slurm_conf(machines.project_files), release=controller.release)
    check_keys(machines.project_files, controller.release)
    resource_confs = read_resources(machines.project_files, conf)
    check_configuration(controller, conf)
    controller.conf = conf
    slurm_user = conf.get("SlurmUser", "root")
    for note in (*conf.notes, *_release_notes(conf), *resource_notes(machines.project_files)):
        sim.record(ProblemFound(note))
    # Threads are matched to their process by identity, so the current thread moves to the new one.
    controller.process = sim.current.process = Process(
        CONTROLLER_HOST,
        machines.users.slurm_user(slurm_user),
        Log(sim, CONTROLLER_HOST, "slurmctld", log_level(conf, "SlurmctldDebug")),
        controller.process.pid,
    )
    controller.next_job_id = max(controller.next_job_id, conf.number("FirstJobId", 1))
    known = set(controller.nodes.by_name)
    removed_nodes = controller.nodes.configure(conf.nodes)
    for node in controller.nodes:
        if node.name not in known:
            controller.record_node(node, cause)
    controller.partitions = {
        part.name: Partition(part, controller.nodes.mask(part.nodes)) for part in conf.partitions
    }
    controller.resources = ResourceTable(sim, controller.nodes, conf.licenses, resource_confs)
    _record_layers(controller, Cause("slurmctld read its configuration"))
    return removed_nodes


def _release_notes(conf: SlurmConf) -> list[Problem]:
    behaviour = Behaviour.DEFAULT_SELECT_IS_CONS_TRES
    if conf.release.has(behaviour) or "selecttype" not in conf.default_keys:
        return []
    message = (
        f"slurm.conf does not set `SelectType`. The workbench assumes select/cons_tres, but in Slurm "
        f"{conf.release} the default is select/linear, which gives each job whole nodes and refuses most "
        "GPU options."
    )
    return [Problem(RuleId.NOT_MODELLED, message, SLURM_CONF_FILE, fix=behaviour.value.fix, severity="note")]


def _record_layers(controller: Controller, cause: Cause) -> None:
    for resource in controller.resources:
        for layer in resource.layers:
            controller.resources.record_layer(resource, layer, cause)


def _recover_jobs(controller: Controller, removed_nodes: list[Node], cause: Cause) -> None:
    for job in controller.jobs.values():
        if job.licenses.demands:
            job.request.licenses = str(job.licenses)
        controller.log.info(f"Recovered {job.label} Assoc=0")
    if controller.has_saved_state:
        controller.log.info(f"Recovered information about {len(controller.jobs)} jobs")
    _revalidate_jobs(controller, cause)
    _resume_jobs(controller, removed_nodes, cause)


def _revalidate_jobs(controller: Controller, cause: Cause) -> None:
    for job in controller.allocated_jobs.values():
        assert job.allocation
        controller.resources.book_charges(
            job.id, job.allocation.charges, Cause(f"job {job.id} still has its allocation after the restart")
        )
    for job in list(controller.queue.jobs):
        lifecycle.revalidate(controller, job)
        controller.record_job(job, cause)


def _remove_nodes(controller: Controller, removed_nodes: list[Node], cause: Cause) -> None:
    for node in removed_nodes:
        controller.slurmds.power_off(node)
        node_admin.set_down(controller, node, "Removed from slurm.conf", cause)


def _resume_jobs(controller: Controller, removed_nodes: list[Node], cause: Cause) -> None:
    """Restart the work on jobs that was interrupted when slurmctld's threads ended."""
    for job in controller.jobs.values():
        job.pending_preparations = 0
    for plugin in controller.plugins:
        plugin.recover_state()
    for plugin in controller.plugins:
        plugin.after_recovery()
    _remove_nodes(controller, removed_nodes, cause)
    for job in list(controller.allocated_jobs.values()):
        lifecycle.advance(controller, job, cause)
    controller.queue.last_pass_us = controller.sim.now_us
    controller.queue.request_pass()
