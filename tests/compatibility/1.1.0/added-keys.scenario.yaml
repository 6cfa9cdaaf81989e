# The keys that this release added to version 1. tests/project/scenario has a sample of the others.
version: 1
slurm: "24.11"
stubs:
  files:
    /etc/site/shared: {owner: alice, group: hpc, mode: "0640"}
machine: {sh: bash}
explore: {equivalents: [default-partition, partition-list, gpus, memory, counts, update]}
