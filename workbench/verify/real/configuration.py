"""Adapts a project's slurm.conf so that the whole cluster runs on one machine.

Only the settings that depend on the site's machines are changed. Every line keeps its number, so that
Slurm's messages about the file stay true.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress

from workbench.engine.loading.plan import read_conf
from workbench.project.conf.slurm_conf import SLURM_CONF_FILE
from workbench.project.conf.syntax import ConfFile
from workbench.project.settings import CONTROLLER_HOST, SlurmConf
from workbench.slurm import hostlist
from workbench.util.problems import BadInput
from workbench.verify.installation import SlurmInstallation
from workbench.verify.real.protocol import LOG_FOLDER, MUNGE_SOCKET, RUNTIME_FOLDER

MAX_NODES = 64
_FIRST_NODE_PORT = 17001
_REMOVED_KEYS = (
    "ControlMachine", "ControlAddr", "BackupController", "BackupAddr", "SlurmctldAddr", "SlurmdUser",
    "AuthAltTypes", "AuthAltParameters", "CredType", "LogTimeFormat", "NodeAddr", "NodeHostname",
    "BcastAddr", "Port", "AccountingStorageHost", "AccountingStorageBackupHost", "AccountingStoragePort",
    "AccountingStoragePass", "JobAcctGatherType", "JobContainerType", "NamespaceType",
)  # fmt: skip
_DEFAULTS = {
    "ClusterName": "cluster",
    "SlurmUser": "root",
    "StateSaveLocation": "/var/spool/slurmctld",
    "SelectType": "select/cons_tres",
    "MpiDefault": "none",
}
_NODE_LINE = re.compile(r"(?im)^([ \t]*NodeName=)(?!DEFAULT\b)(\S+)")


class RealConfiguration:
    """Adapts each version of a project's configuration. A node keeps its port in all of them."""

    def __init__(self, installation: SlurmInstallation, version: str, *, with_slurmdbd: bool) -> None:
        self._with_slurmdbd = with_slurmdbd
        self.ports: dict[str, int] = {}
        self.nodes: list[str] = []  # The nodes of the version that was adapted last.
        self._installation = installation
        self._major_version = int(version.partition(".")[0])

    def adapt(self, files: Mapping[str, bytes]) -> dict[str, bytes]:
        """Return the configuration files that must be replaced or added."""
        conf, names = read_conf(files), {SLURM_CONF_FILE}
        with suppress(BadInput):
            names |= {line[0].file for line in ConfFile(files, SLURM_CONF_FILE).lines}
        texts = {name: os.fsdecode(files.get(name, b"")) for name in sorted(names)}
        forced = self._forced_settings(conf)
        keys = "|".join((*forced, *_REMOVED_KEYS))
        setting = re.compile(rf'(?i)(?<!\S)(?:{keys})[ \t]*=(?:"[^"\n]*"|[^\s#]*)')
        own_text = "\n".join(texts.values())
        missing = {k: v for k, v in _DEFAULTS.items() if not re.search(rf"(?im)^[^#\n]*\b{k}\s*=", own_text)}
        added = [f"{key}={value}" for key, value in (forced | missing).items()]
        if conf and not _NODE_LINE.search(own_text):
            added += [f"NodeName={n.name} CPUs={n.cpus} RealMemory={n.memory_mb}" for n in conf.nodes]
        if conf and not re.search(r"(?im)^\s*PartitionName=", own_text):
            added += [f"PartitionName={part.name} Nodes=ALL Default=YES" for part in conf.partitions]
        texts = {name: setting.sub("", text) for name, text in texts.items()}
        texts[SLURM_CONF_FILE] += "\n\n" + "\n".join(added) + "\n"
        self.nodes = []
        texts = {name: _NODE_LINE.sub(self._add_ports, text) for name, text in texts.items()}
        # The cluster has no control groups. Releases before 24.05 cannot turn them off, but they load the
        # plugin for version 1 without using it.
        texts["cgroup.conf"] = f"CgroupPlugin={'disabled' if self._major_version >= 24 else 'cgroup/v1'}\n"
        return {name: os.fsencode(text) for name, text in texts.items()}

    def _add_ports(self, line: re.Match[str]) -> str:
        try:
            nodes = hostlist.expand(line[2])
        except ValueError:
            return line[0]  # slurmctld reports it.
        self.nodes += nodes
        if len(self.nodes) > MAX_NODES:
            message = f"A real cluster can have at most {MAX_NODES} nodes, because each one needs a slurmd."
            raise BadInput(message, SLURM_CONF_FILE, fix="Verify a copy of the project with fewer nodes.")
        ports = [str(self.ports.setdefault(node, _FIRST_NODE_PORT + len(self.ports))) for node in nodes]
        return f"{line[0]} Port={ports[0] if len(ports) == 1 else '[' + ','.join(ports) + ']'}"

    def _forced_settings(self, conf: SlurmConf | None) -> dict[str, str]:
        settings = {
            "SlurmctldHost": f"{CONTROLLER_HOST}(127.0.0.1)",
            "AuthType": "auth/munge",
            "AuthInfo": f"socket={MUNGE_SOCKET}",
            "PluginDir": self._installation.plugin_folder,
            "SlurmdSpoolDir": "/var/spool/slurmd/%n",
            "SlurmctldLogFile": f"{LOG_FOLDER}/slurmctld.log",
            "SlurmdLogFile": f"{LOG_FOLDER}/slurmd-%n.log",
            "SlurmctldPidFile": f"{RUNTIME_FOLDER}/slurmctld.pid",
            "SlurmdPidFile": f"{RUNTIME_FOLDER}/slurmd-%n.pid",
            "SlurmdParameters": "config_overrides",
            "MailProg": "/bin/true",
        }
        for key, plugin in (("ProctrackType", "proctrack/linuxproc"), ("TaskPlugin", "task/none")):
            if not (conf and "lua" in conf.get(key).lower()):
                settings[key] = plugin
        if self._with_slurmdbd:
            settings["AccountingStorageType"] = "accounting_storage/slurmdbd"
            settings |= {"AccountingStorageHost": CONTROLLER_HOST, "AccountingStoragePass": MUNGE_SOCKET}
        return settings

    def slurmdbd_conf(self, slurm_user: str) -> bytes:
        settings = {
            "DbdHost": CONTROLLER_HOST,
            "SlurmUser": slurm_user,
            "AuthType": "auth/munge",
            "AuthInfo": f"socket={MUNGE_SOCKET}",
            "PluginDir": self._installation.plugin_folder,
            "LogFile": f"{LOG_FOLDER}/accounting.log",
            "PidFile": f"{RUNTIME_FOLDER}/slurmdbd.pid",
            "StorageType": "accounting_storage/mysql",
            "StorageHost": "127.0.0.1",
            "StorageUser": "root",
        }
        return os.fsencode("".join(f"{key}={value}\n" for key, value in settings.items()))


def gres_conf_with_devices(conf: SlurmConf) -> str:
    """Return a gres.conf for a project that has none. Slurm ignores a GPU that has no device file."""
    lines = []
    for node in conf.nodes:
        first = 0
        for name, kind, count in node.gres:
            amount = f"File=/dev/nvidia[{first}-{first + count - 1}]" if name == "gpu" else f"Count={count}"
            if count:
                lines.append(f"NodeName={node.name} Name={name} {kind and f'Type={kind} '}{amount}\n")
            first += count if name == "gpu" else 0
    return "".join(lines)


def device_files(gres_conf: str) -> set[str]:
    """Return the device files that a gres.conf names. slurmd does not start unless they exist."""
    paths = set()
    for pattern in re.findall(r"(?i)\b(?:File|MultipleFiles)=(/dev/[^\s#]+)", gres_conf):
        with suppress(ValueError):
            paths.update(hostlist.expand(pattern))
    return paths - {f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom")}
