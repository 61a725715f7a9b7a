"""Trees, edits and constructions, in any language. The rules for pro-drop languages are in `prodrop`."""
