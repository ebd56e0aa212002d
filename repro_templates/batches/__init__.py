"""Programs that run many small cases in one trial, and write a line of results for each."""
