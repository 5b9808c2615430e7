"""The Compare layers dock: scores of Points layers that belong to no study."""
