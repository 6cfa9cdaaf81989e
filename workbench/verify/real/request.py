"""Builds the request for a real cluster that has the same files, users and stubs as the simulated hosts."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from workbench.engine.loading.plan import RunPlan, read_conf
from workbench.host.fs.image import build_image, project_key
from workbench.host.machines import PATH
from workbench.host.users import LOGIN_SHELL, UserDatabase, home_of
from workbench.project.scenario.machine import CommandStub
from workbench.project.scenario.scenario import CopyStep, Scenario
from workbench.project.settings import CONTROLLER_HOST, PROJECT_ROOT, User
from workbench.util.problems import BadInput
from workbench.verify.installation import SlurmInstallation
from workbench.verify.real import configuration
from workbench.verify.real.accounting import accounting_setup, project_database
from workbench.verify.real.daemons import library_environment
from workbench.verify.real.launcher import require_programs
from workbench.verify.real.protocol import (
    LOG_FOLDER,
    NOBODY_ID,
    RUNTIME_FOLDER,
    SYSTEM_FOLDER,
    ClusterRequest,
    FileEntry,
    FileReplacement,
    LoginUser,
)
from workbench.verify.real.stub_server import STUB_PROGRAM

_STUB_FOLDER, _COMMAND_FOLDER = PATH.split(":")[:2]
_SLURM_COMMANDS = (
    "sacct", "sacctmgr", "salloc", "sattach", "sbatch", "sbcast", "scancel", "scontrol", "scrontab", "sdiag",
    "sinfo", "sprio", "squeue", "sreport", "srun", "sshare", "sstat", "strigger",
)  # fmt: skip
_NOBODY = User("nobody", NOBODY_ID, NOBODY_ID)


def build_request(
    plan: RunPlan, installation: SlurmInstallation, version: str, max_wait: float
) -> ClusterRequest:
    """Return the request for a plan. Raises BadInput if this Slurm or this machine cannot run it."""
    setup, scenario, conf = plan.setup, plan.scenario, read_conf(plan.setup.files)
    _check_plugins(plan, installation, version)
    users = UserDatabase(scenario.users)
    slurm_user = users.slurm_user(conf.get("SlurmUser") if conf else "root")
    users.add_if_missing(_NOBODY)
    database = project_database(plan)
    adapter = configuration.RealConfiguration(installation, version, with_slurmdbd=database is not None)
    project = setup.files | adapter.adapt(setup.files)
    nodes, replacements, current = adapter.nodes, [], setup.files
    for step in scenario.steps:
        if isinstance(step, CopyStep):
            current = current | {step.copy.target: plan.copy_sources[step.copy.source]}
            content = (current | adapter.adapt(current))[step.copy.target]
            replacements.append(FileReplacement(content, adapter.nodes))
    if conf and "gres.conf" not in project and any(node.gres for node in conf.nodes):
        project["gres.conf"] = configuration.gres_conf_with_devices(conf).encode()

    hosts = "".join(f"127.0.0.1 {name}\n" for name in (CONTROLLER_HOST, "localhost", *adapter.ports))
    devices = configuration.device_files(os.fsdecode(project.get("gres.conf", b"")))
    commands = {
        name: SYSTEM_FOLDER + os.path.realpath(f"{installation.prefix}/bin/{name}")
        for name in _SLURM_COMMANDS
    }
    files = [
        FileEntry("/etc/hosts", "file", hosts.encode(), 0o644),
        FileEntry("/etc/nsswitch.conf", "file", b"passwd: files\ngroup: files\nhosts: files\n", 0o644),
        *(FileEntry(path, "link", b"/dev/null") for path in sorted(devices)),
        *_shell_link(scenario),
        *_command_links(commands),
        *_stub_files(plan, installation),
        *_simulated_files(plan, project, users),
        # Jobs write their output into the folder from which they were submitted.
        FileEntry(PROJECT_ROOT, "folder", mode=0o777),
        *(
            FileEntry(path, "folder", uid=slurm_user.uid, gid=slurm_user.gid)
            for path in (RUNTIME_FOLDER, LOG_FOLDER)
        ),
    ]
    accounting = None
    if conf and database:
        _check_accounting(installation, version)
        content = adapter.slurmdbd_conf(slurm_user.name)
        files.append(FileEntry(f"{PROJECT_ROOT}/slurmdbd.conf", "file", content, 0o600, slurm_user.uid))
        dump, accounting = accounting_setup(database, plan.cluster_name)
        files.append(dump)
    logins = {
        key: LoginUser(
            user.uid,
            user.gid,
            list(users.groups_of(user).values()),
            _environment(user, scenario, installation),
        )
        for user in users.by_name.values()
        for key in (str(user.uid), user.name)
    }
    text = setup.files[setup.scenario]
    return ClusterRequest(
        installation,
        text,
        files,
        logins,
        nodes,
        replacements,
        accounting,
        setup.lua,
        max_wait,
        commands=commands,
    )


def _check_plugins(plan: RunPlan, installation: SlurmInstallation, version: str) -> None:
    plugins = [f"{kind.declaration.kind}/lua" for kind in plan.kinds]
    if missing := [name for name in plugins if not installation.has_plugin(name)]:
        raise BadInput(
            f"Slurm {version} in {installation.prefix} has no {' or '.join(missing)} plugin, so this project "
            "cannot be verified on it.",
            fix=f"Use a Slurm that has {' and '.join(name.replace('/', '_') + '.so' for name in missing)} in "
            "its plugin folder. `slurm-workbench doctor --prefix DIR` lists the Lua plugins of a Slurm.",
        )


def _check_accounting(installation: SlurmInstallation, version: str) -> None:
    require_programs(["mariadbd", "mariadb-install-db"], "Install MariaDB. Its service does not have to run.")
    slurmdbd = Path(installation.prefix, "sbin/slurmdbd")
    if not (slurmdbd.is_file() and installation.has_plugin("accounting_storage/mysql")):
        raise BadInput(
            f"The project needs slurmdbd for its accounts, but Slurm {version} in {installation.prefix} "
            "lacks that program or its accounting_storage/mysql plugin.",
            fix="Install slurmdbd, or build Slurm with MariaDB's development files.",
        )


def _environment(user: User, scenario: Scenario, installation: SlurmInstallation) -> dict[str, str]:
    return {
        "HOME": home_of(user),
        "HOSTNAME": CONTROLLER_HOST,
        "LOGNAME": user.name,
        "PATH": PATH,
        "SHELL": LOGIN_SHELL,
        "USER": user.name,
        **scenario.machine.environment,
        **library_environment(installation),
        "SLURM_CONF": f"{PROJECT_ROOT}/slurm.conf",
    }


def _simulated_files(plan: RunPlan, project: dict[str, bytes], users: UserDatabase) -> Iterator[FileEntry]:
    image = build_image(replace(plan.setup, files=project), plan.scenario, users)
    for path, node in image.root.walk("/"):
        if node.kind != "device" and path != "/":
            gid = users.gid_of(users.group_of(node.owner, node.group))
            yield FileEntry(path, node.kind, bytes(node.content), node.mode, users.owner(node.owner).uid, gid)


def _shell_link(scenario: Scenario) -> Iterator[FileEntry]:
    """Make /bin/sh the shell that the scenario names, if this machine has it."""
    if os.path.isfile(shell := os.path.realpath(f"/bin/{scenario.machine.sh}")):
        yield FileEntry("/bin/sh", "link", os.fsencode(f"{SYSTEM_FOLDER}{shell}"))


def _command_links(commands: dict[str, str]) -> Iterator[FileEntry]:
    """Put this Slurm's commands where scripts look for them, and so hide those of any other Slurm."""
    for name, target in commands.items():
        for folder in (_COMMAND_FOLDER, "/usr/bin"):
            yield FileEntry(f"{folder}/{name}", "link", os.fsencode(target))


def stubbed_programs(stub: CommandStub) -> list[str]:
    """Return the programs that the first word of a stub's pattern names. It may name several, or none."""
    names = []
    pattern = re.sub(r"\\[bA]|\(\?[:a-z]+\)?", "", stub.match)
    for choice in pattern.split("|") if "(" not in pattern else [pattern]:
        first_word = re.split(r" |\\s|\( |\(\\s|\.[*+]", choice.lstrip("^"))[0].replace("\\", "")
        names += re.findall(r"(?<![\w./+-])[\w./+-]*\w", first_word)
    return names


def _stub_files(plan: RunPlan, installation: SlurmInstallation) -> Iterator[FileEntry]:
    stubs = plan.scenario.stubs
    text = "\n".join(os.fsdecode(content) for content in plan.setup.files.values())
    for program in dict.fromkeys(name for stub in stubs.commands for name in stubbed_programs(stub)):
        name = os.path.basename(program)
        used_paths = re.findall(rf"(?<![\w./}}-])(?:/[\w.+-]+)+/{re.escape(name)}(?![\w./-])", text)
        for path in dict.fromkeys([f"{_STUB_FOLDER}/{name}", *used_paths]):
            if os.path.basename(os.path.dirname(path)) in ("bin", "sbin", "libexec") or path == program:
                yield FileEntry(path, "file", STUB_PROGRAM)
    for module, file in stubs.modules.items():
        path = f"/usr/local/share/lua/{installation.lua}/{module.replace('.', '/')}.lua"
        yield FileEntry(path, "link", os.fsencode(f"{PROJECT_ROOT}/{project_key(file)}"))
