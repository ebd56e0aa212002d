"""What does this text hold? Prose, code, commands and output, however they were pasted."""
