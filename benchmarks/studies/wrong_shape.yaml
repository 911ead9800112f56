# Exclusion, in a trial large enough to show a misfit: counts whose spread grows with their mean.
data: {assignment: offered, uptake: took, outcome: y, covariates: [x]}
assumptions: {exclusion: [never_taker, always_taker]}
estimands: {population: [super, finite]}
simulation:
  people: 4000
  shares: {never_taker: 0.4, complier: 0.4, always_taker: 0.2}
  covariates: {x: {between: [0, 3]}}
  uptake: {slopes: {x: 0.3}}
  outcome:
    family: poisson
    means: {never_taker: 1.5, complier: [8, 11], always_taker: 3}
    slopes: {x: {all: 0.1, complier: 0.7}}
