"""The rules that were written for Spanish and its kin: subjects of clauses, three constructions, and errors."""
