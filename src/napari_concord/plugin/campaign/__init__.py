"""The lead's panels for running a campaign."""
