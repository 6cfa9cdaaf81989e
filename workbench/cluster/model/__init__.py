"""The records of the cluster: jobs, steps, nodes, requests and resources. They know no daemon or plugin."""
