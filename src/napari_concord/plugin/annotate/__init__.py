"""The Annotate dock, where a rater marks cells."""
