"""The text annotator: its networks, their training, and marking and coding new notes."""
