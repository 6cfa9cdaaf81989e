- resource: qpu
  mode: MODE_2
  plugin:
    type: hres/lua
    maintenance_cycle: 30
    config:
      - {name: path, value: /etc/slurm/hres.lua}
      - {name: ledger, value: /var/spool/slurmctld/qpu.ledger}
  layers:
    - layer_name: rack1
      nodes: ["n[1-2]"]
      count: 2
    - layer_name: rack2
      nodes: ["n[3-4]"]
      count: 2
