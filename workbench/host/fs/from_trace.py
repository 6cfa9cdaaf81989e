"""Reconstructs a host's files at some point of a trace from the trace's events."""

from collections.abc import Iterable
from contextlib import suppress

from workbench.host.fs.disk import KINDS, Disk, Inode
from workbench.host.fs.image import build_image, save_project_file
from workbench.host.users import UserDatabase
from workbench.project.scenario.scenario import Scenario, read_scenario
from workbench.sim import EPOCH, SECOND
from workbench.trace.events import Event, FileChanged, ProjectFileChanged
from workbench.trace.model import Setup
from workbench.util.problems import BadInput


def files_after_events(setup: Setup, events: Iterable[Event], host: str) -> Inode:
    """Return the host's root folder as it is after these events."""
    try:
        scenario = read_scenario(setup.scenario, setup.files.get(setup.scenario, b""))
        disk = build_image(setup, scenario, UserDatabase(scenario.users))
    except BadInput:  # Redaction may have made the scenario invalid.
        disk = build_image(Setup(setup.name, {}, ""), Scenario(), UserDatabase(()))
    for event in events:
        with suppress(OSError):
            if isinstance(event, ProjectFileChanged):
                save_project_file(disk, event.file, event.content, EPOCH + event.time_us // SECOND)
            elif isinstance(event, FileChanged) and (event.host == host or event.shared):
                _apply_change(disk, event)
    return disk.root


def _apply_change(disk: Disk, event: FileChanged) -> None:
    effect = event.effect
    parts, old = disk.locate(effect.path, follow=False)
    if effect.kind in KINDS:
        content = (old.content if old and event.kept else bytearray()) + effect.content
        node = Inode(KINDS[effect.kind], effect.mode, effect.owner, effect.modified, content=content)
        node.group = effect.group
        disk.install(effect.path, node)
    elif old and parts:
        del disk.writable_inode(parts[:-1]).children[parts[-1]]
