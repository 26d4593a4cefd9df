"""The brief notation: `reader` turns it into a document, and `printer` turns a workflow into it."""
