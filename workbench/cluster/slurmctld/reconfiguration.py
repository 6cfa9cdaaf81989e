"""`scontrol reconfigure`: a new slurmctld replaces the old one, which continues if the new one fails.

In older releases, the running slurmctld reads the configuration again.
"""

from collections.abc import Callable

from workbench.cluster.plugin_api.controller_plugin import PausedPlugin
from workbench.cluster.slurmctld import daemon
from workbench.cluster.slurmctld.controller import Controller
from workbench.project.conf.resources_yaml import read_resources
from workbench.project.conf.retired_keys import check_keys
from workbench.project.conf.slurm_conf import read_slurm_conf
from workbench.slurm.releases import Behaviour
from workbench.trace.events import Cause
from workbench.util.problems import BadInput


def reconfigure(controller: Controller, cause: Cause) -> bool:
    """Return whether it succeeded. Do not call this from one of slurmctld's threads."""
    if not daemon.wait_until_running_or_down(controller):
        return False
    if not controller.release.has(Behaviour.RECONFIGURE_RESTARTS_CONTROLLER):
        controller.sim.join(controller.spawn("slurmctld", lambda: daemon.reload(controller, cause)))
        return controller.state == "running"
    old_process, config_is_valid = controller.process, _config_is_valid(controller)
    paused: list[PausedPlugin] = []
    daemon.shut_down(controller, cause, lambda plugin: paused.append(plugin.pause(config_is_valid)))
    # slurmctld may have crashed during the shutdown, and may already have been started again.
    if controller.process is old_process and controller.state == "stopping":
        restore_configuration = _save_configuration(controller)
        controller.reconfiguring = True
        daemon.start(controller, cause)
        controller.reconfiguring = False
        if not daemon.wait_until_running_or_down(controller):
            restore_configuration()
            daemon.resume(controller, paused, Cause("the reconfigure failed, so the old slurmctld continues"))
    for plugin in paused:  # `resume` removes the plugins that continue.
        plugin.discard()
    return daemon.wait_until_running_or_down(controller) and controller.process is not old_process


def _config_is_valid(controller: Controller) -> bool:
    files = controller.machines.project_files
    try:
        read_resources(files, read_slurm_conf(files))
        check_keys(files, controller.release)
    except BadInput:
        return False
    return True


def _save_configuration(controller: Controller) -> Callable[[], None]:
    """Return a function that undoes the changes that a failed start makes to the controller."""
    process, conf, next_job_id = controller.process, controller.conf, controller.next_job_id
    partitions, resources = controller.partitions, controller.resources
    factories, plugins = controller.plugin_factories, controller.plugins
    nodes, node_confs = dict(controller.nodes.by_name), [node.conf for node in controller.nodes]

    def restore() -> None:
        controller.process, controller.conf, controller.next_job_id = process, conf, next_job_id
        controller.partitions, controller.resources = partitions, resources
        controller.plugin_factories, controller.plugins = factories, plugins
        controller.nodes.by_name = nodes
        controller.nodes.configure(node_confs)

    return restore
