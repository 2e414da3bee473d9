"""Indexing and evaluation as plain steps and units of work, for any scheduler to run.

inventory -> survey -> planning -> [ batch: the stages of a patch ] -> publishing
evaluation: [ distance blocks ] -> scores
"""
