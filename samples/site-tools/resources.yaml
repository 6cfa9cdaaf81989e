- resource: fpga
  mode: MODE_1
  plugin:
    type: hres/lua
    maintenance_cycle: 20
    config:
      - {name: path, value: /etc/slurm/hres.lua}
  layers:
    - layer_name: pool
      nodes: ["n[1-2]"]
      count: 2
