"""GitHub's API through PyGithub: `client` for issues, `app` for an App's own endpoints."""
