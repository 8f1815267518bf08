"""What all parts share, on arrays: cost matrices, targets, decisions, scoring and validation."""
