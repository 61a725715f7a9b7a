"""Has a model write a reply to each line of a source: on this machine, or through a server."""
