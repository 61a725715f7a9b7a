"""One file a study: get items, score or fit, analyse, write."""
