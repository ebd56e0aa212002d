"""The only code that runs inside a sandbox, under any TVM version."""
