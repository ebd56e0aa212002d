"""Reads and edits Python source, on the standard `ast`, and runs none of it.

libcst would keep comments through any edit, but importing it would delay the first verdict.
`Edits` keeps them too, by replacing only the text of the nodes that change.
"""
