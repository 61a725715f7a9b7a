"""The recursion study: four artificial languages, from random tokens to nested brackets."""
