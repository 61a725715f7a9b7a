# docs/grammar.md describes each key.
name: Greek

subject_pronouns:
  1sg: [εγώ]
  2sg: [εσύ]
  3sg: [αυτός, αυτή]
  1pl: [εμείς]
  2pl: [εσείς]
  3pl: [αυτοί, αυτές]
other_pronouns: []

existential_verbs: [πρέπει, πρόκειται]
weather_verbs: [βρέχει, βρέχω, χιονίζει, χιονίζω, ψιχαλίζει, ξημερώνει, ξημερώνω, νυχτώνει, νυχτώνω, βραδιάζει]
impersonal_phrases:
  κάνω: [κρύο, ζέστη, ψύχρα]
  είμαι: [αργά, νωρίς, ώρα, νύχτα, μεσημέρι]
impersonal_clitics: []
relative_words: [που, οποίος, οποία, οποίο, οποίοι, οποίες]
