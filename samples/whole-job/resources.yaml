- resource: solver
  mode: MODE_1
  plugin:
    type: hres/lua
    config:
      - {name: path, value: /etc/slurm/hres.lua}
  layers:
    - {layer_name: site, nodes: ["n[1-2]"], count: 4}
