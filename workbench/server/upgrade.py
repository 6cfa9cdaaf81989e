"""The process that checks an upgrade for the window's Upgrade panel."""

import os
from pathlib import Path

from workbench.engine.loading.loader import open_path
from workbench.engine.supervised.runner import SupervisedRunner
from workbench.upgrade.checker import check_upgrade
from workbench.upgrade.protocol import CheckUpgrade
from workbench.upgrade.result import UpgradeRequest
from workbench.util.problems import BadInput
from workbench.worker.framing import Channel
from workbench.worker.process import serve_window
from workbench.worker.protocol import RequestFailed


def _serve(window: Channel[CheckUpgrade]) -> None:
    for request in window:
        old, new = request.old, request.new
        try:
            setups = [
                open_path(Path(os.fsdecode(path)), lua=old.lua, slurm=old.slurm) for path in request.paths
            ]
            with SupervisedRunner() as runner:
                window.send(check_upgrade(UpgradeRequest(setups, old, new), runner, window.send))
        except BadInput as error:
            window.send(RequestFailed(0, error.problem))


if __name__ == "__main__":
    serve_window(_serve, CheckUpgrade)
