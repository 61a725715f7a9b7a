# trainer/grammar/language.py describes each key.
name: Spanish
constructions: [pronoun, adjective, subject_order]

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

contractions:
  del: [de, el]
  al: [a, el]
sound_changes:
  y e: [i, í, hi, hí]
  o u: [o, ó, ho, hó]
  # Feminine nouns that begin with a stressed a take el and un.
  el la un una algún alguna ningún ninguna este esta ese esa aquel aquella:
    [á, acta, agua, ala, alba, alga, alma, alta, alza, ama, ancla, ansia, arca, aria, arma, arpa, arte, asa, asma,
    aula, aura, ave, haba, habla, hacha, hada, hambre, hampa]

clitics: [me, te, se, nos, os, lo, la, los, las, le, les]
preverbal_words: [no, ni, ya, nunca, jamás, siempre, también, tampoco, sólo, solo, solamente, aún, todavía, casi,
  apenas, sí, incluso, únicamente, simplemente, bien, mal]
neutral_adverb: también
person_endings:
  # Not -a or -se for the first person: treebanks can only guess who hablaba.
  1sg: [o, oy, é, í, he, uve, ije, aje, uje, ude, ice, uise, puse, vine, supe, fui, di, vi]
  2sg: [as, es, ás, és, ste]
  3sg: [a, e, o, á, é, ó, es]
  1pl: [mos]
  2pl: [is]
  3pl: [n]
shared_verb_forms:
  3sg: [1sg, 2sg] # yo hablaba; tú habla
said_of_people: [abandonar, abogar, abrazar, aceptar, aclarar, aconsejar, acordar, acudir, acusar, admirar, admitir,
  adquirir, advertir, afirmar, agradecer, agregar, alegar, almorzar, alquilar, amar, añadir, anotar, anunciar, apagar,
  apostar, aprender, apuntar, argumentar, arreglar, asegurar, asistir, asumir, bailar, beber, buscar, calificar,
  caminar, cantar, casar, celebrar, cenar, cocinar, colaborar, comentar, comer, competir, comprar, comprender,
  confesar, confiar, conocer, conseguir, considerar, contestar, contratar, conversar, correr, creer, criticar, cursar,
  debutar, decidir, decir, declarar, defender, denunciar, desayunar, descansar, descartar, descubrir, desear,
  dibujar, dimitir, dirigir, discutir, disfrutar, disputar, dormir, dudar, ejercer, elegir, emigrar, encontrar,
  enseñar, entender, entrenar, enviar, escribir, escuchar, esperar, estudiar, exigir, explicar, expresar, fallecer,
  fichar, firmar, fundar, ganar, grabar, gritar, hablar, heredar, huir, imaginar, informar, ingresar, insistir,
  intentar, interpretar, invitar, jugar, lamentar, lavar, leer, limpiar, llamar, llegar, llorar, lograr, luchar,
  manifestar, matar, matizar, mentir, mirar, morir, nacer, nadar, negar, negociar, odiar, oír, olvidar, opinar,
  ordenar, organizar, pagar, participar, pasear, pedir, pensar, perder, pintar, precisar, preferir, preguntar,
  preparar, prometer, proponer, protestar, publicar, querer, recalcar, rechazar, reclamar, recomendar, reconocer,
  recordar, regalar, regresar, reír, reiterar, renunciar, residir, responder, rezar, saber, saludar, sentir, señalar,
  solicitar, sonreír, soñar, sospechar, subrayar, temer, trabajar, vencer, vender, ver, viajar, visitar, vivir, votar,
  abogado, actor, actriz, alcalde, amigo, autor, cansado, contento, director, enfermo, escritor, estudiante, feliz,
  hermano, hijo, ingeniero, madre, maestro, médico, padre, periodista, presidente, profesor]

infinitive_endings: [ar, er, ir, ír]
gender_endings:
  masc: [o, os, aje, ajes]
  fem: [a, as, ción, ciones, sión, siones, dad, dades, tad, tades]
  either: [ta, tas, ma, mas, ida, idas, ga, gas, día, días, guía, guías, espía, espías, policía, policías, guardia,
    guardias, cura, curas, defensa, defensas, cámara, cámaras, cabeza, cabezas, mañana, papa, mapa, mapas, cólera,
    batería, indígena, indígenas, camarada, camaradas, miembro, miembros, modelo, modelos, testigo, testigos, piloto,
    pilotos, radio, radios, soldado, soldados, médico, médicos, ministro, mano, manos, foto, fotos, moto, motos,
    político, técnico, músico, personaje, personajes]

fixed_adjectives: [
  # a short form before the noun
  grande, gran, bueno, buen, malo, mal, primero, primer, tercero, tercer, santo, san, alguno, ninguno, cualquiera,
  # another meaning on each side
  viejo, pobre, antiguo, nuevo, cierto, mismo, propio, único, solo, simple, puro, mero, medio, raro, triste, rico,
  verdadero, auténtico, falso, alto, bajo, libre, pleno, justo, real, semejante, diferente, distinto, diverso, vario,
  determinado, dichoso, curioso, extraño, supuesto, presunto, posible, futuro, presente, popular, particular,
  especial, histórico, clásico, total, doble, extremo, seguro, perfecto, menudo, valiente, fino, corto, claro,
  previo, temprano, tardío,
  completo, familiar, periódico, crítico, divino, vital, activo, negativo, positivo, directo, franco, parecido, pasado,
  # classifying adjectives and participles, which treebanks show before a noun mostly in titles and by mistake
  operativo, turístico, opositor, oficialista, derechista, izquierdista, electo, sacro, supremo, experto, extensivo,
  incluido, prohibido, establecido, anunciado, comprometido, sospechoso, férreo, noble, atractivo, idéntico,
  # comparatives and ordinals
  mayor, menor, mejor, peor, máximo, mínimo, último, próximo, segundo]
# Those that judge or grade what the noun names, and do not sort it into a kind as in niños pequeños.
# One that often does both is left out: falta leve, muerte violenta, agua dulce, armas ligeras.
free_adjectives: [abrumador, absurdo, abundante, acalorado, acogedor, actual, admirable, adorable, afortunado, agotador,
  agradable, alarmante, alegre, amargo, ambicioso, ameno, amplio, angustioso, apacible, apasionado, apasionante,
  aplastante, arduo, arriesgado, asombroso, astuto, aterrador, atrevido, atroz, audaz, bello, bonito, breve, brillante,
  brusco, brutal, cálido, catastrófico, célebre, colosal, cómodo, complejo, complicado, confortable, confuso,
  conmovedor, considerable, constante, controvertido, contundente, cordial, costoso, creciente, crucial, cruel,
  cuantioso, cuidadoso, decepcionante, decisivo, delicado, delicioso, denso, deplorable, desagradable, desastroso,
  descomunal, desesperado, deslumbrante, desmedido, desmesurado, detallado, devastador, diminuto, discreto, divertido,
  doloroso, dramático, drástico, eficaz, eficiente, elegante, elevado, emocionante, emotivo, encantador, enérgico,
  enorme, entrañable, escandaloso, escaso, espantoso, espectacular, espeso, espinoso, espléndido, estricto, estupendo,
  excelente, excepcional, excesivo, exhaustivo, exitoso, exquisito, extenso, fabuloso, famoso, fantástico, fascinante,
  feroz, formidable, frágil, frenético, fructífero, fugaz, generoso, genial, gigantesco, grandioso, grato, hermoso,
  horrible, humilde, impactante, imparable, impecable, implacable, imponente, importante, impresionante, incesante,
  incómodo, increíble, inesperado, inevitable, inexplicable, ingenioso, injusto, inmediato, inmenso, inolvidable,
  inquietante, insólito, insoportable, intenso, interesante, inusual, lamentable, largo, lento, llamativo, lujoso,
  magnífico, majestuoso, maravilloso, memorable, minucioso, minúsculo, misterioso, modesto, multitudinario, notable,
  oscuro, paulatino, peligroso, penoso, persistente, pintoresco, poderoso, polémico, potente, precioso, preocupante,
  prestigioso, profundo, prolongado, prometedor, rápido, reciente, repentino, ridículo, riguroso, rotundo, ruidoso,
  sabroso, sangriento, sencillo, sensacional, serio, severo, significativo, siniestro, sofisticado, sombrío,
  sorprendente, suave, súbito, suculento, sutil, talentoso, tedioso, temible, tenso, terrible, tímido, trágico,
  tranquilo, tremendo, turbio, valioso, vasto, veloz, vergonzoso, vertiginoso, vigoroso, vistoso]
fixed_order_verbs: [existir, haber, caber, faltar, bastar, sobrar, quedar, restar, tratar, ser, estar, hacer, dar,
  encontrar, hallar, figurar]
marked_inversion: true
inverting_verbs: [
  # coming, going and happening
  abrir, acabar, acudir, aparecer, arrancar, aumentar, bajar, caer, celebrar, cerrar, comenzar, concluir, continuar,
  crecer, desaparecer, descender, disminuir, empezar, entrar, estallar, fallecer, finalizar, iniciar, llegar, morir,
  nacer, ocurrir, pasar, producir, regresar, salir, sonar, subir, suceder, surgir, terminar, venir, volver,
  # saying
  admitir, advertir, afirmar, agregar, anunciar, apuntar, asegurar, añadir, comentar, confesar, considerar, contar,
  creer, decir, declarar, destacar, explicar, indicar, manifestar, opinar, precisar, reconocer, recordar, reiterar,
  señalar, sostener, subrayar]
quoting_words: [como, según]
after_inverted_subject: [ccomp, obl]
