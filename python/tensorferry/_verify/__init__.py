"""Runs a source and its conversion side by side. run.py is the way in."""
