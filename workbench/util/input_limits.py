"""Limits on the size of input. Larger input is rejected before it can use much time or memory."""

from workbench.util.problems import BadInput

MIB = 1024 * 1024

MAX_NODES = 65_536  # This is also the largest range that Slurm accepts in a host list.
MAX_HOSTS_IN_LIST = 4 * MAX_NODES
MAX_HOST_NAME = 255
MAX_MEMBERSHIPS = 2_000_000  # The sum of the node counts of all partitions and node sets, or of all layers.
MAX_CONF_BYTES = 2 * MIB  # The total for slurm.conf and the files that it includes.
MAX_INCLUDES = 1_000

MAX_YAML_BYTES = 2 * MIB
MAX_YAML_DEPTH = 32
MAX_YAML_VALUES = 200_000  # Counted after aliases are expanded.

MAX_FILE_BYTES = 8 * MIB
MAX_PROJECT_BYTES = 64 * MIB
MAX_PROJECT_FILES = 5_000
MAX_FOLDER_DEPTH = 16

MAX_DAYS = 366  # In simulated time.

SMALLER_CLUSTER_FIX = "Reduce the configuration to a part of the cluster."


class InputTooLarge(BadInput):
    """The input exceeds one of these limits."""
