"""What does it claim? Hard tokens only: errors, signals, versions, targets, operators."""
