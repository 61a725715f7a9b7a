# trainer/grammar/language.py describes each key.
name: German
constructions: [prefield, relative_clause]

clause_rules: verb_second
subject_pronouns:
  1sg: [ich]
  2sg: [du]
  3sg: [er, sie]
  1pl: [wir]
  2pl: [ihr]
  3pl: [sie]
other_pronouns: [es]

# Impersonal clauses have an es, or something else in the first place.
existential_verbs: []
weather_verbs: [regnen, schneien, hageln, donnern, blitzen, nieseln, dämmern]
impersonal_phrases: {}
impersonal_clitics: []
relative_words: [welcher, welche, welches]

capitalised: [NOUN]
