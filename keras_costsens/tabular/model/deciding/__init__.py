"""From a fitted model and new rows to decisions."""
