"""What the losses, metrics, layers and models share."""
