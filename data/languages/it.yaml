# docs/grammar.md describes each key.
name: Italian

subject_pronouns:
  1sg: [io]
  2sg: [tu]
  3sg: [lui, lei]
  1pl: [noi]
  2pl: [voi]
  3pl: [loro]
other_pronouns: [egli, ella, esso, essa, essi, esse]

existential_verbs: [esserci, bisognare]
weather_verbs: [piovere, piovigginare, diluviare, nevicare, grandinare, tuonare, lampeggiare, albeggiare]
impersonal_phrases:
  fare: [freddo, caldo, fresco, buio, bello, brutto]
  essere: [tardi, presto, ora, notte, giorno, mezzogiorno, mezzanotte, estate, inverno, autunno, primavera]
impersonal_clitics: [si, se, s']
relative_words: [che, quale, quali]
