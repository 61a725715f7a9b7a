# docs/grammar.md describes each key.
name: German
constructions: [prefield, relative_clause]

capitalised: [NOUN]
