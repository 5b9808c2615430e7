"""What the docks share that needs the window's context."""
