evaluate: --data --skip-invalid --encoding --parser --models --limit --seed --language --negatives --skip-unavailable
  --out --overwrite --study --methods --k --max-positions --rule --subjects --context --pairs --correlate --reference
  --cache --no-cache --batch-tokens --config --print-config --columns.text --columns.label --columns.split
  --columns.good --columns.bad --columns.target --columns.context --columns.group --columns.condition --columns.id
  --columns.part --columns.factors --wandb.mode --wandb.project --wandb.entity --corpus.size --corpus.vocabulary
  --corpus.rule-probability --corpus.zipf-exponent --accent.constructions --accent.max-pairs --accent.max-natural
  --accent.max-words --accent.noise --accent.translated
train: --data --skip-invalid --encoding --parser --models --limit --seed --language --negatives --skip-unavailable --out
  --overwrite --epochs --batch-size --lr --eps --weight-decay --warmup --clip --select --patience --class-weights
  --freeze --layers --dropout --max-pieces --choose-threshold --frozen-baseline --seeds --rule --one-class
  --shuffle-words --val-fraction --test-fraction --folds --checkpoint-minutes --resume --config --print-config
  --columns.text --columns.label --columns.split --columns.good --columns.bad --columns.target --columns.context
  --columns.group --columns.condition --columns.id --wandb.mode --wandb.project --wandb.entity --sweep.lr --sweep.epochs
  --sweep.batch-size --sweep.eps --sweep.weight-decay --sweep.warmup --sweep.clip --sweep.class-weights --sweep.freeze
  --sweep.layers --sweep.dropout --sweep.max-pieces --adapt.english-share --adapt.construction --adapt.reference
  --adapt.mask-rate --adapt.max-words
extract: --data --skip-invalid --encoding --parser --rule --language --out --columns.text --columns.id
parse: --data --skip-invalid --encoding --parser --out --columns.text --columns.id
fill: --data --skip-invalid --encoding --parser --models --top --seed --out --columns.text --columns.id
generate: --size --vocabulary --rule-probability --zipf-exponent --seed --out --overwrite
predict: --data --skip-invalid --encoding --parser --model --acceptable --out --columns.text --columns.label
  --columns.split --columns.good --columns.bad --columns.target --columns.context --columns.group --columns.condition
  --columns.id
report: --out
