"""How often each corpus takes each construction's English-like form."""
