"""From marked cells to a result: regions, live counts, the hotspot and the case sheet."""
