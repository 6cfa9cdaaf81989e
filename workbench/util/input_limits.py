"""How much input the workbench takes. Anything larger is refused before it costs time or memory."""

from workbench.util.problems import BadInput

MIB = 1024 * 1024

MAX_NODES = 65_536  # Also the widest range that Slurm takes in a host list.
MAX_HOSTS_IN_LIST = 4 * MAX_NODES
MAX_HOST_NAME = 255
MAX_MEMBERSHIPS = 2_000_000  # Nodes summed over all partitions and node sets, or over all layers.
MAX_CONF_BYTES = 2 * MIB  # With what it includes.
MAX_INCLUDES = 1_000

MAX_YAML_BYTES = 2 * MIB
MAX_YAML_DEPTH = 32
MAX_YAML_VALUES = 200_000  # With aliases written out.

MAX_FILE_BYTES = 8 * MIB
MAX_PROJECT_BYTES = 64 * MIB
MAX_PROJECT_FILES = 5_000
MAX_FOLDER_DEPTH = 16

MAX_DAYS = 366  # Of cluster time.

SMALLER_CLUSTER_FIX = "Simulate a part of the cluster."


class InputTooLarge(BadInput):
    """The input passes one of these limits."""
