# What the atlas calls a language when no treebank's folder names it. Any other is shown by its code.
{
  af: Afrikaans, ar: Arabic, be: Belarusian, bg: Bulgarian, bn: Bengali, ca: Catalan, cs: Czech, cy: Welsh,
  da: Danish, de: German, el: Greek, en: English, es: Spanish, et: Estonian, eu: Basque, fa: Persian, fi: Finnish,
  fr: French, ga: Irish, gl: Galician, he: Hebrew, hi: Hindi, hr: Croatian, hu: Hungarian, hy: Armenian,
  id: Indonesian, is: Icelandic, it: Italian, ja: Japanese, ka: Georgian, ko: Korean, la: Latin, lt: Lithuanian,
  lv: Latvian, mr: Marathi, mt: Maltese, nl: Dutch, "no": Norwegian, pl: Polish, pt: Portuguese, ro: Romanian,
  ru: Russian, sk: Slovak, sl: Slovenian, sr: Serbian, sv: Swedish, ta: Tamil, te: Telugu, th: Thai, tr: Turkish,
  uk: Ukrainian, ur: Urdu, vi: Vietnamese, zh: Chinese
}
