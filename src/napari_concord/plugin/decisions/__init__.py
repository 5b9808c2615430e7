"""Acting on a score, from a finding or from the list of raters."""
