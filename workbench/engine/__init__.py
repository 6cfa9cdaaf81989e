"""Put one run together and play its scenario."""
