"""How the service follows an issue: reading it, its commands, its runs and its comment."""
