"""Puts the generator of `repro_templates.generator` to work: on a change, or on one build."""
