# For ced calibrate --ranks: the default family, under exclusion for always-takers alone.
data: {assignment: offered, uptake: took, outcome: y, covariates: [x]}
assumptions: {exclusion: [always_taker], homogeneity: [4b, 5b]}
estimands: {population: [super, finite]}
mcmc: {warmup: 60, target_ess: 150, max_draws: 200}
simulation:
  people: 160
  shares: {never_taker: 0.3, complier: 0.45, always_taker: 0.25}
  outcome: {means: 2, family: lognormal}
