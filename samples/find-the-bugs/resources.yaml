- resource: solver
  mode: MODE_1
  plugin:
    type: hres/lua
    maintenance_cycle: 30
    config:
      - {name: path, value: /etc/slurm/hres.lua}
      - {name: server, value: licenses.example}
  layers:
    - layer_name: seats
      nodes: ["n[1-2]"]
      count: 2
