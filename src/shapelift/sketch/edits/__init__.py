"""Checked edits: a change of parameters must leave outlines closed and simple, and holes in their parts."""

from shapelift.sketch.edits.checking import RefusedEdit, solve, try_edit
from shapelift.sketch.edits.table import ParameterRow, parameter_table

__all__ = ["ParameterRow", "RefusedEdit", "parameter_table", "solve", "try_edit"]
