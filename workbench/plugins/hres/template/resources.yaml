- resource: device
  mode: MODE_1
  plugin:
    type: hres/lua
    maintenance_cycle: 60
    config:
      # Scripts see this folder as /etc/slurm.
      - {name: path, value: /etc/slurm/hres.lua}
  layers:
    - layer_name: all
      nodes: ["n[1-2]"]
      count: 2
