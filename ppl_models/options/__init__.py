"""The options of a fit. Only the standard library is imported, so that the command line's help is instant."""

from ppl_models.options.documenting import documented
from ppl_models.options.record import FIELDS, HELP, INSPECT_OPTIONS, TABLE_OPTIONS, Options, Section

__all__ = ["FIELDS", "HELP", "INSPECT_OPTIONS", "TABLE_OPTIONS", "Options", "Section", "documented"]
