"""Rules over events or source that name a mistake."""
