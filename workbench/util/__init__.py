"""General-purpose helpers that do not depend on the simulation: text, YAML, files and input errors."""
