# docs/grammar.md describes each key.
name: Chinese
constructions: [time_phrase, clause_order]
