"""What shall we run? The reporter's scripts, or else a driver or a template of ours."""
