"""What is called what, and which targets exist, in which TVM.

To support a new release, add its rows to the table in `renames.py`. Code that runs inside a sandbox
asks `repro_templates.compat` instead, which looks at the TVM that is installed there.
"""
