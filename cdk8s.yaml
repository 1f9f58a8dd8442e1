language: typescript
app: npx tsx charts/main.ts
# `cdk8s synth` empties this folder first, so it must never be rendered/.
output: cdk8s.out
