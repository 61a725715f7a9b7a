"""Does a model want a subject pronoun more often than writers put one, or than another model does?"""
