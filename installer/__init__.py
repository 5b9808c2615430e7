"""Builds the Windows installers on Linux, and tests them under Wine. See docs/install.md."""
