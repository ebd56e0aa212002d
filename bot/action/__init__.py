"""The bot as a GitHub Actions workflow, with no server and no database.

`run` does the work with a token that cannot write. `post` has a token that can, and runs nobody's
code. Each makes the same plan from the thread on GitHub. All that `post` takes from `run` is the
result of the task in that plan, so a result that is late, repeated or forged decides nothing else.
"""
