# One person in ten complies, and the strata differ in a skewed outcome.
data: {assignment: offered, uptake: took, outcome: y, covariates: [x]}
assumptions: {exclusion: [never_taker, always_taker]}
simulation:
  people: 500
  shares: {never_taker: 0.65, complier: 0.1, always_taker: 0.25}
  uptake: {slopes: {x: 0.3}}
  outcome:
    family: lognormal
    sd: 0.7
    means: {never_taker: 2, complier: [3, 4.5], always_taker: 5}
    slopes: {x: 0.3}
