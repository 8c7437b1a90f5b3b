"""Choices made by refitting: folds, penalties, held-out figures and curves."""
