# The same misfit in two stages, under the default families.
design: sequential
data:
  stages:
    - {assignment: z1, uptake: w1, intermediates: [mid]}
    - {assignment: z2, uptake: w2}
  outcome: y
  covariates: [x]
simulation:
  people: 4000
  shares: {never_taker: 0.4, complier: 0.4, always_taker: 0.2}
  covariates: {x: {between: [0, 3]}}
  uptake: {slopes: {x: 0.3}}
  intermediates:
    mid:
      family: poisson
      means: {never_taker: 1.5, complier: [8, 11], always_taker: 3}
      slopes: {x: {all: 0.1, complier: 0.7}}
      assignment_slope: 0.05
  outcome:
    family: poisson
    means: {never_taker: 1.5, complier: [8, 10, 10, 11], always_taker: 3}
    slopes: {x: {all: 0.1, complier: 0.5}, mid: 0.02}
