# For ced calibrate --ranks. The stated truth only lays out the trial; truths come from the priors.
data: {cluster: village, assignment: offered, uptake: took, outcome: y, trials: n, covariates: [x]}
model: {family: binomial}
assumptions: {homogeneity: [4b, 5b]}
estimands: {population: [super, finite]}
mcmc: {warmup: 60, target_ess: 150, max_draws: 200}
simulation:
  clusters: 16
  cluster_size: [5, 15]
  shares: {never_taker: 0.3, complier: 0.45, always_taker: 0.25}
  uptake: {missing: 0.05}
  outcome: {means: 0.4, trials: [1, 6], missing: 0.1}
