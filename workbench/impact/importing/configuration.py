"""Builds a project's configuration from a copy of /etc/slurm, from scontrol's output, or from the jobs."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePosixPath

from workbench.impact.importing.export_files import ExportFile, FileKind
from workbench.impact.importing.sacct_jobs import SacctJob
from workbench.impact.job_file import SUBMIT_SCRIPT
from workbench.project.conf.conf_keys import NUMERIC_KEYS
from workbench.project.conf.slurm_conf import SLURM_CONF_FILE
from workbench.project.conf.syntax import ConfFile
from workbench.slurm.hostlist import BadHostlist, compress, expand, sort_hosts
from workbench.util.input_limits import MAX_FILE_BYTES
from workbench.util.text import split_commas

_EMPTY_SCRIPT = b"""-- The export had no job_submit script. This one accepts every request unchanged.
function slurm_job_submit(job_desc, part_list, submit_uid)
    return slurm.SUCCESS
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
    return slurm.SUCCESS
end
"""
_CONFIGURATION_KINDS = (FileKind.SLURM_CONF, FileKind.SUBMIT_SCRIPT, FileKind.OTHER, FileKind.EMPTY)
_NOT_EXPORTS = (*_CONFIGURATION_KINDS, FileKind.PRIVATE, FileKind.BINARY, FileKind.UNREADABLE)
# The keys of scontrol's output that affect a submission.
_TEXT_SETTINGS = """AccountingStorageEnforce AccountingStorageTRES AccountingStorageType CliFilterPlugins
    ClusterName DisableRootJobs EnforcePartLimits GresTypes JobSubmitPlugins Licenses PriorityType
    SchedulerParameters SchedulerType SelectType SelectTypeParameters SlurmUser"""
_SETTINGS = NUMERIC_KEYS | set(_TEXT_SETTINGS.lower().split())
_NODE_KEYS = {
    "CPUTot": "CPUs", "Sockets": "Sockets", "CoresPerSocket": "CoresPerSocket",
    "ThreadsPerCore": "ThreadsPerCore", "RealMemory": "RealMemory", "TmpDisk": "TmpDisk", "Weight": "Weight",
    "AvailableFeatures": "Features", "Gres": "Gres",
}  # fmt: skip
_PARTITION_KEYS = [
    "Nodes",
    "Default",
    "State",
    "MaxTime",
    "DefaultTime",
    "MinNodes",
    "MaxNodes",
    "AllowGroups",
    "AllowAccounts",
    "DenyAccounts",
    "AllowQos",
    "DenyQos",
    "QoS",
    "Alternate",
    "DisableRootJobs",
    "RootOnly",
    "ReqResv",
    "Hidden",
    "PriorityTier",
    "PriorityJobFactor",
    "DefMemPerCPU",
    "DefMemPerNode",
    "MaxMemPerCPU",
    "MaxMemPerNode",
    "DefCpuPerGPU",
    "DefMemPerGPU",
    "MaxCPUsPerNode",
    "OverSubscribe",
]
_UNSET = ("", "(null)", "N/A", "NONE", "UNLIMITED", "ALL", "NO")
# slurmctld does not start if one of these settings selects Lua and the script is missing.
_OTHER_SCRIPTS = {
    "CliFilterPlugins": "cli_filter.lua",
    "BurstBufferType": "burst_buffer.lua",
    "JobCompType": "jobcomp.lua",
}


class SiteConfiguration:
    """The configuration files of the new project. slurm.conf is used first, and scontrol fills its gaps."""

    def __init__(self, export: list[ExportFile]) -> None:
        self.files: dict[str, bytes] = {}
        self.copied: dict[str, str] = {}  # The name in the project of each export file that was copied.
        self._export = export
        self._shown = dict(pair for file in self._of_kind(FileKind.SHOW_CONFIG) for pair in _settings(file))
        self._copy_files()
        self.has_settings = SLURM_CONF_FILE in self.files or bool(self._shown)
        self.has_script = SUBMIT_SCRIPT in self.files
        self.files.setdefault(SUBMIT_SCRIPT, _EMPTY_SCRIPT)
        self._conf = ConfFile(self.files, SLURM_CONF_FILE)
        self._pairs = {pair.key: pair.value for line in self._conf.lines for pair in line}
        self._added: list[str] = []
        self.has_nodes = self.has_partitions = True
        self.missing_scripts: list[str] = []

    @property
    def version(self) -> str:
        return self._shown.get("SLURM_VERSION", "")

    def get(self, key: str) -> str:
        """Return a setting from slurm.conf, or else from `scontrol show config`."""
        return self._pairs.get(key.lower()) or self._shown.get(key, "")

    def complete(self, jobs: Collection[SacctJob]) -> None:
        """Add the lines that slurm.conf needs for the simulation."""
        if SLURM_CONF_FILE not in self.files or self._conf.incomplete:
            self._added += (
                f"{key}={value}"
                for key, value in self._shown.items()
                if key.lower() in _SETTINGS
                and key.lower() not in self._pairs
                and value not in ("", "UNLIMITED")
            )
        nodes = self._add_nodes()
        self._add_partitions(nodes, jobs)
        if not self.has_settings:
            gres = (line for line in self._added if line.startswith("NodeName="))
            lists = (found[1] for line in gres if (found := re.search(r" Gres=(\S+)", line)))
            names = {item.partition(":")[0] for items in lists for item in split_commas(items)}
            self._added += [
                f"GresTypes={','.join(sorted(names | {'gpu'}))}",
                "AccountingStorageTRES=gres/gpu",
            ]
            self._added += ["AccountingStorageType=accounting_storage/slurmdbd", "EnforcePartLimits=ALL"]
            self._added += ["AccountingStorageEnforce=associations,limits,qos"]
        if "lua" not in (plugins := self.get("JobSubmitPlugins")):
            self._added.append(f"JobSubmitPlugins={','.join([*split_commas(plugins), 'lua'])}")
        for key, script in _OTHER_SCRIPTS.items():
            if "lua" in self.get(key) and script not in self.files:
                self.missing_scripts.append(script)
                self._added.append(f"{key}={'jobcomp/' * (key == 'JobCompType')}none")
        if self._added:
            text = "\n".join(["", "# `slurm-workbench import` added the following lines.", *self._added, ""])
            self.files[SLURM_CONF_FILE] = (self.files.get(SLURM_CONF_FILE, b"") + text.encode()).lstrip(b"\n")

    def _of_kind(self, kind: FileKind) -> list[ExportFile]:
        return [file for file in self._export if file.kind is kind]

    def _copy_files(self) -> None:
        """Copy slurm.conf, the job_submit script that is nearest to it, and the files that they may use."""
        confs = self._of_kind(FileKind.SLURM_CONF)
        conf = min(confs, key=lambda file: (file.path.name != SLURM_CONF_FILE, len(file.name)), default=None)
        script = min(
            self._of_kind(FileKind.SUBMIT_SCRIPT),
            key=lambda file: (
                conf is not None and file.path.parent != conf.path.parent,
                "new" in file.name.lower(),
                file.path.name != SUBMIT_SCRIPT,
            ),
            default=None,
        )
        if not (main := conf or script):
            return
        folder = PurePosixPath(main.name).parent
        inside = [file for file in self._export if PurePosixPath(file.name).is_relative_to(folder)]
        # A folder that also holds exports is not a copy of /etc/slurm, and its other files may be anything.
        is_mixed = any(file.kind not in _NOT_EXPORTS for file in inside)
        for file in inside:
            is_wanted = not is_mixed or (
                file.kind is FileKind.OTHER and file.name.endswith((".conf", ".lua"))
            )
            is_wanted &= not file.path.name.startswith(".")
            if is_wanted and file.kind in _CONFIGURATION_KINDS and file not in (conf, script):
                self._copy(file, str(PurePosixPath(file.name).relative_to(folder)))
        for chosen, name in ((conf, SLURM_CONF_FILE), (script, SUBMIT_SCRIPT)):
            if chosen:
                self._copy(chosen, name)

    def _copy(self, file: ExportFile, name: str) -> None:
        if file.path.stat().st_size <= MAX_FILE_BYTES and name.isprintable() and "\\" not in name:
            self.files[name], self.copied[file.name] = file.path.read_bytes(), name

    def _defined(self, key: str) -> list[str]:
        return [
            line[0].value for line in self._conf.lines if line[0].key == key and line[0].value != "DEFAULT"
        ]

    def _add_nodes(self) -> set[str]:
        """Add the nodes that only scontrol lists, such as dynamic ones. Return the names of all nodes."""
        known = {name for names in self._defined("nodename") for name in _host_names(names)}
        alike: dict[str, list[str]] = {}
        for record in _records(self._of_kind(FileKind.SHOW_NODES), "NodeName"):
            if record["NodeName"] not in known:
                known.add(record["NodeName"])
                record["Gres"] = re.sub(r"\(S:[^)]*\)", "", record.get("Gres", ""))
                alike.setdefault(_pairs_text(record, _NODE_KEYS), []).append(record["NodeName"])
        self._added += (f"NodeName={compress(sort_hosts(names))} {text}" for text, names in alike.items())
        self.has_nodes = bool(known)
        return known

    def _add_partitions(self, nodes: set[str], jobs: Collection[SacctJob]) -> None:
        known = set(self._defined("partitionname"))
        shown = {
            record["PartitionName"]: record
            for record in _records(self._of_kind(FileKind.SHOW_PARTITIONS), "PartitionName")
        }
        if not nodes:
            listed = {name for record in shown.values() for name in _host_names(record.get("Nodes", ""))}
            self._added.append(_large_nodes(listed, jobs))
        for name, record in shown.items():
            if name not in known:
                record |= dict(item.partition("=")[::2] for item in split_commas(record.get("JobDefaults")))
                self._added.append(
                    f"PartitionName={name} {_pairs_text(record, {k: k for k in _PARTITION_KEYS})}"
                )
        self.has_partitions = bool(known or shown)
        if not self.has_partitions:
            used = Counter(name for job in jobs for name in split_commas(job.partition))
            for rank, (name, _) in enumerate(used.most_common() or [("main", 0)]):
                self._added.append(f"PartitionName={name} Nodes=ALL{' Default=YES' * (rank == 0)}")


def _host_names(text: str) -> list[str]:
    try:
        return [] if text in _UNSET else expand(text)
    except BadHostlist:  # Reading the finished slurm.conf reports this with its line.
        return []


def _large_nodes(names: set[str], jobs: Iterable[SacctJob]) -> str:
    """Return a line for nodes on which any of the jobs fits, for an export that describes no nodes."""
    features: set[str] = set()
    count = 16
    for job in jobs:
        typed = re.findall(r"(?:-C ?|--constraint[= ])(\S+)", job.submit_line or "")
        features.update(re.findall(r"[A-Za-z][\w.-]*", " ".join([job.constraints or "", *typed])))
        count = max(count, int(nodes) if (nodes := job.tres_counts().get("node", "")).isdecimal() else 0)
    hosts = compress(sort_hosts(names)) or f"node[1-{count}]"
    line = f"NodeName={hosts} CPUs=256 RealMemory=8000000 Gres=gpu:16"
    return f"{line} Features={','.join(sorted(features))}" if features else line


def _settings(file: ExportFile) -> Iterator[tuple[str, str]]:
    """Yield the settings of `scontrol show config`, without units and without the uid after a user's name."""
    for _, line in file.lines():
        if found := re.match(r"(\w+) *= (\S+)", line):
            yield found[1], "" if found[2] == "(null)" else re.sub(r"\([0-9]+\)$", "", found[2])


def _records(files: Iterable[ExportFile], first_key: str) -> Iterator[dict[str, str]]:
    """Yield the records of `scontrol show`, which are on one line with -o and on several without it."""
    for file in files:
        for block in re.split(rf"^(?={first_key}=\S)", file.text(), flags=re.MULTILINE)[1:]:
            yield dict(reversed(re.findall(r"(?<!\S)(\w+)=(\S*)", block)))


def _pairs_text(record: dict[str, str], keys: dict[str, str]) -> str:
    return " ".join(
        f"{key}={record[shown]}" for shown, key in keys.items() if record.get(shown, "") not in _UNSET
    )
