"""The Review dock's Adjudicate tab."""
