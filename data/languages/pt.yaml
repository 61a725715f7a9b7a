# docs/grammar.md describes each key.
name: Portuguese

subject_pronouns:
  1sg: [eu]
  2sg: [tu]
  3sg: [ele, ela]
  1pl: [nós]
  2pl: [vós]
  3pl: [eles, elas]
other_pronouns: [você, vocês]

existential_verbs: [haver]
weather_verbs: [chover, chuviscar, garoar, nevar, gear, trovejar, relampejar, ventar, amanhecer, anoitecer,
  entardecer]
impersonal_phrases:
  fazer: [minuto, hora, dia, semana, mês, ano, década, século, tempo, frio, calor, sol, vento]
  ser: [tarde, cedo, hora, noite, dia, meio-dia, meia-noite, verão, inverno, outono, primavera]
  estar: [frio, calor, nublado]
impersonal_clitics: [se]
relative_words: [que, quem, qual, quais]
