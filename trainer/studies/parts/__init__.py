"""The surprisal of each word or region of a text."""
