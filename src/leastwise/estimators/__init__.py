"""The estimators and functions that users call. They hold no mathematics."""
