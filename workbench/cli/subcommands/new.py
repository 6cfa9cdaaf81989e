"""The `new` command, which creates a project from a template."""

from pathlib import Path

import click

from workbench.cli import options
from workbench.cli.output import printing
from workbench.cli.output.terminal import Terminal
from workbench.trace.model import LuaVersion
from workbench.trace.unpack import write_folder
from workbench.util.atomic_write import write_atomically
from workbench.util.symlinks import is_inside, path_inside

# The names of `plugins.KINDS`. Importing them would load the whole simulator for `--help` and completion.
KIND_NAMES = ("burst_buffer", "hres", "switch", "proctrack", "task", "job_submit", "cli_filter", "jobcomp")


@click.command("new")
@click.argument("name", metavar="KIND", type=click.Choice(KIND_NAMES, case_sensitive=False))
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.option(
    "--editor-files",
    is_flag=True,
    help="Only add the scenario schema and Lua definitions to an existing project.",
)
@click.option("--slurm", type=options.RELEASE, help="The Slurm release that the project is for.")
@click.option(
    "--lua", type=click.Choice(options.LUA_VERSIONS), help="The Lua version that the project is for."
)
def command(name: str, folder: Path, editor_files: bool, slurm: str | None, lua: LuaVersion | None) -> None:
    from workbench.authoring import scaffold
    from workbench.plugins import KINDS
    from workbench.project.project_settings import SETTINGS_FILE, ProjectSettings, read_project_settings

    kind = next(kind for kind in KINDS if kind.declaration.kind == name)
    terminal = Terminal()
    settings = ProjectSettings(slurm, lua)
    if editor_files:
        stored = path_inside(folder, SETTINGS_FILE)
        project = read_project_settings({SETTINGS_FILE: stored.read_bytes()} if stored.is_file() else {})
        settings = ProjectSettings(slurm or project.slurm, lua or project.lua)
        path_inside(folder, scaffold.EDITOR_FOLDER).mkdir(exist_ok=True)
        for file, content in scaffold.editor_files(kind.declaration, settings, with_plugin=True).items():
            if file.startswith(scaffold.EDITOR_FOLDER) or not (folder / file).exists():
                write_atomically(path_inside(folder, file), content)
                terminal.line(f"Wrote {folder / file}")
            elif not is_inside(folder / file, folder) or (folder / file).read_bytes() != content:
                terminal.line(f"Kept your {folder / file}. Check that it has these settings:")
                terminal.line(content.decode().strip())
        terminal.line(f"Add this line to each scenario: {scaffold.SCHEMA_LINE}")
        return
    written = write_folder(folder, scaffold.project_files(kind.template, kind.declaration, settings), {})
    terminal.line(("Wrote ", "good"), f"a project for {kind.declaration.title} to {folder}:")
    for file in written:
        terminal.line(f"    {file}")
    if kind.declaration.caveat:
        terminal.line((kind.declaration.caveat, "warning"))
    terminal.line("Run it, test it, or open it in the window:")
    for subcommand in ("run", "check", "open"):
        printing.suggest_command(terminal, subcommand, folder)


command.help = f"Create a working project with a scenario.\n\nKIND is one of: {', '.join(KIND_NAMES)}."
