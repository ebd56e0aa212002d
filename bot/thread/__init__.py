"""What the service and the GitHub Actions workflow both do with the thread of an issue."""
