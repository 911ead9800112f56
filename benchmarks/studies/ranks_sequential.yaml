# For ced calibrate --ranks. The stated truth only lays out the trial; truths come from the priors.
design: sequential
data:
  stages:
    - {assignment: z1, uptake: w1, intermediates: {mid: gaussian}}
    - {assignment: z2, uptake: w2}
  outcome: y
model: {family: bernoulli}
estimands:
  population: [super, finite]
  regimes: {rescue: [treat, {treat_if: mid, below: 0}]}
mcmc: {warmup: 60, target_ess: 150, max_draws: 200}
simulation:
  people: 160
  shares: {never_taker: 0.25, complier: 0.55, always_taker: 0.2}
  intermediates: {mid: {means: 0, assignment_slope: 0.7}}
  outcome: {means: 0.4, missing: 0.1}
