# docs/grammar.md describes each key.
name: Spanish

subject_pronouns:
  1sg: [yo]
  2sg: [tú]
  3sg: [él, ella]
  1pl: [nosotros, nosotras]
  2pl: [vosotros, vosotras]
  3pl: [ellos, ellas]
other_pronouns: [usted, ustedes, vos, ello, ud., uds., vd., vds.]

existential_verbs: [haber]
weather_verbs: [llover, lloviznar, diluviar, chispear, nevar, granizar, tronar, relampaguear, amanecer,
  anochecer, atardecer]
impersonal_phrases:
  hacer: [segundo, minuto, hora, día, semana, mes, año, década, siglo, milenio, tiempo, rato, poco, mucho,
    frío, calor, sol, viento, fresco, falta]
  ser: [tarde, temprano, pronto, hora, noche, día, mediodía, medianoche, verano, invierno, otoño, primavera]
  estar: [nublado, despejado]
impersonal_clitics: [se]
relative_words: [que, quien, quienes, cual, cuales]
