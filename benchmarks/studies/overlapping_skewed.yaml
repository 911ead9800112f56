# No exclusion, and a skewed outcome under the default family, with subgroups and weights.
data: {assignment: offered, uptake: took, outcome: y, covariates: [x]}
assumptions: {homogeneity: [5b]}
estimands: {subgroups: [woman], weights: w, population: [super, finite]}
simulation:
  people: 500
  shares: {never_taker: 0.4, complier: 0.6}
  covariates: {woman: {share: 0.5}, w: {between: [1, 3]}}
  uptake: {slopes: {x: 0.3}}
  outcome:
    family: gamma
    means: {never_taker: [2, 2.3], complier: [3, 4.5]}
    slopes: {x: 0.3}
    missing: 0.1
