"""hres/lua: scripts behind hierarchical resources."""

from collections.abc import Mapping

from workbench.plugins.hres.hooks import DECLARATION
from workbench.plugins.kind import PluginKind
from workbench.project.settings import PROJECT_ROOT, SlurmConf

_USUAL_PATH = f"{PROJECT_ROOT}/{DECLARATION.script}"


def _scripts(conf: SlurmConf, files: Mapping[str, bytes]) -> list[str]:
    from workbench.project.resources import read_resources

    plugins = filter(None, (resource.plugin for resource in read_resources(files, conf)))
    # One that names no script is in use all the same: it keeps slurmctld from starting.
    return list(dict.fromkeys(plugin.config.get("path") or _USUAL_PATH for plugin in plugins))


KIND = PluginKind(DECLARATION, _scripts)
