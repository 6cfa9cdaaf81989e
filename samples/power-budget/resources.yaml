- resource: watts
  mode: MODE_3
  variables:
    - {name: eco, value: 300}
    - {name: turbo, value: 700}
  plugin:
    type: hres/lua
    maintenance_cycle: 10
    config:
      - {name: path, value: /etc/slurm/hres.lua}
      - {name: sensors, value: /etc/slurm/sensors.txt}
      - {name: max_celsius, value: 35}
  layers:
    - layer_name: hall
      count: 4500
      base:
        - {name: cooling, value: 500}
    - {layer_name: east, parent_name: hall, count: 2400}
    - {layer_name: west, parent_name: hall, count: 2400}
    - {layer_name: rack1, parent_name: east, nodes: ["n[1-2]"], count: 1500}
    - {layer_name: rack2, parent_name: east, nodes: ["n[3-4]"], count: 1500}
    - {layer_name: rack3, parent_name: west, nodes: ["n[5-6]"], count: 1500}
    - {layer_name: rack4, parent_name: west, nodes: ["n[7-8]"], count: 1500}
