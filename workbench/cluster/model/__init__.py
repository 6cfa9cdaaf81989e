"""Jobs, steps, nodes, requests and resources. This package does not depend on daemons or plugins."""
