# trainer/grammar/language.py describes each key.
name: Portuguese
constructions: [pronoun, adjective, subject_order]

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

contractions: {
  do: [de, o], da: [de, a], dos: [de, os], das: [de, as], no: [em, o], na: [em, a], nos: [em, os], nas: [em, as],
  ao: [a, o], à: [a, a], aos: [a, os], às: [a, as], pelo: [por, o], pela: [por, a], pelos: [por, os], pelas: [por, as],
  num: [em, um], numa: [em, uma], nuns: [em, uns], numas: [em, umas],
  deste: [de, este], desta: [de, esta], destes: [de, estes], destas: [de, estas],
  desse: [de, esse], dessa: [de, essa], desses: [de, esses], dessas: [de, essas],
  daquele: [de, aquele], daquela: [de, aquela], daqueles: [de, aqueles], daquelas: [de, aquelas],
  neste: [em, este], nesta: [em, esta], nestes: [em, estes], nestas: [em, estas],
  nesse: [em, esse], nessa: [em, essa], nesses: [em, esses], nessas: [em, essas],
  naquele: [em, aquele], naquela: [em, aquela], naqueles: [em, aqueles], naquelas: [em, aquelas],
  àquele: [a, aquele], àquela: [a, aquela], àqueles: [a, aqueles], àquelas: [a, aquelas]}
sound_changes: {}

clitics: [me, te, se, nos, vos, o, a, os, as, lhe, lhes]
preverbal_words: [não, nem, já, nunca, jamais, sempre, também, só, apenas, ainda, quase, bem, mal]
neutral_adverb: também
person_endings:
  1sg: [o, ou, i, ive, iz, ude]
  2sg: [as, es, ás, és, ens, ste]
  3sg: [a, e, i, u, z, r, m, á, é, ê, ôs, uis]
  1pl: [mos]
  2pl: [is, des, stes]
  3pl: [m, ão]
shared_verb_forms:
  3sg: [1sg, 2sg] # eu falava; tu fala
said_of_people: [aceitar, achar, acreditar, acrescentar, admitir, afirmar, almoçar, amar, anunciar, aprender, beber,
  cantar, chegar, chorar, comer, comprar, conhecer, correr, cozinhar, dançar, decidir, declarar, descobrir, dizer,
  dormir, encontrar, ensinar, escrever, esperar, esquecer, estudar, explicar, falar, ganhar, gostar, jantar, jogar,
  lembrar, ler, morar, morrer, nascer, olhar, ouvir, pagar, pedir, pensar, perguntar, preferir, procurar, prometer,
  querer, responder, rir, saber, sentir, temer, trabalhar, vender, ver, viajar, viver, cansado, contente, feliz,
  filho, médico]

infinitive_endings: [ar, er, ir, or, ôr]
gender_endings:
  masc: [mento, mentos, ismo, ismos]
  fem: [ção, ções, dade, dades, eza, ezas, ência, ências, ura, uras]
  either: [coração, corações, cura]

fixed_adjectives: [grande, bom, mau, santo, velho, pobre, antigo, novo, certo, mesmo, próprio, único, só, simples, puro,
  mero, meio, rico, verdadeiro, falso, alto, baixo, livre, diferente, diverso, vário, determinado, maior, menor,
  melhor, pior, máximo, mínimo, primeiro, segundo, terceiro, último, próximo]
# Those that judge or grade what the noun names, and do not sort it into a kind as in voz grave.
free_adjectives: [absurdo, abundante, admirável, agradável, agressivo, alarmante, ambicioso, amplo, árduo, assustador,
  belo, bonito, breve, brilhante, brusco, brutal, célebre, complexo, complicado, confortável, considerável, constante,
  crescente, crucial, curto, decisivo, delicado, delicioso, denso, desagradável, desastroso, discreto, divertido,
  doloroso, dramático, eficaz, elegante, elevado, emocionante, enorme, escasso, espantoso, espectacular, espetacular,
  estranho, excelente, excepcional, excessivo, extenso, famoso, fantástico, fascinante, feroz, frágil, generoso,
  gigantesco, horrível, imenso, importante, impressionante, incrível, inesperado, inesquecível, inevitável, intenso,
  interessante, lamentável, lento, leve, ligeiro, lindo, longo, luxuoso, magnífico, maravilhoso, misterioso, modesto,
  notável, óptimo, ótimo, perigoso, pesado, péssimo, poderoso, polémico, polêmico, precioso, preocupante, profundo,
  prolongado, rápido, recente, repentino, rigoroso, sério, severo, significativo, sofisticado, sólido, suave, súbito,
  surpreendente, terrível, tímido, trágico, tranquilo, tremendo, valioso, vasto, vigoroso, violento]
fixed_order_verbs: [existir, haver, caber, faltar, bastar, sobrar, restar, tratar, ser, estar, fazer]
marked_inversion: true
inverting_verbs: [acabar, acontecer, aparecer, aumentar, cair, chegar, começar, continuar, crescer, decorrer,
  desaparecer, diminuir, entrar, morrer, nascer, ocorrer, prosseguir, sair, subir, surgir, terminar, vir, voltar]
quoting_words: [como, conforme, segundo]
after_inverted_subject: []
