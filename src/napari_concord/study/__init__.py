"""The database, edits with undo, and the live scoreboard."""
